"""What the stdio tap costs a client, and how fast a recording opens."""

import json
import statistics
import time
from collections.abc import Iterator

from panes import FORM, LOG
from report import Figure
from rig import MIB, MILLION, Rig, ms, pipe, server, stdio
from usage import peak_mib, private_mib


def tap(rig: Rig) -> Iterator[Figure]:
    with pipe(rig, server()) as direct, pipe(rig, [rig.binary, "tap", *stdio()]) as tapped:
        for label, size, trips, goal in [("100 B", 100, 2000, 0.1), ("1 MiB", MIB, 50, None)]:
            call = {"name": "echo", "arguments": {"message": "x" * size}}
            # In turns, so that both meet the same load.
            pairs = [[client.ask("tools/call", **call) for client in (direct, tapped)] for _ in range(trips)]
            floor, through = map(statistics.median, zip(*pairs, strict=True))
            yield Figure(f"Added by the tap to a round trip of {label}", through - floor, floor=floor, at_most=goal)
        yield Figure("The tap's private memory after them", private_mib(tapped.process.pid), "MiB", at_most=10)


def recording(rig: Rig) -> Iterator[Figure]:
    file, target = "million.jsonl", stdio(tools="flood", count=MILLION)
    elapsed = rig.time_command("call", "flood", "--record", file, *target, expected="flooded")
    yield Figure("Recording a million notifications", elapsed)
    with rig.screen("open", file) as tui:
        yield Figure("Its first screen", ms(tui.started, tui.wait_in(FORM, "The flood tool")), at_most=200)
        yield Figure("All of it loaded", ms(tui.started, tui.wait_in(LOG, r"Log \d{7}")))


def replay(rig: Rig) -> Iterator[Figure]:
    calls = [{"name": f"call {index}", "tool": "big", "arguments": {"index": index}} for index in range(128)]
    (rig.home / "calls.json").write_text(json.dumps({"version": 1, "calls": calls}))
    rig.run("test", "calls.json", "--record", "large.jsonl", *stdio(tools="big", bytes=8 * MIB))
    started = time.perf_counter()
    with pipe(rig, [rig.binary, "serve", str(rig.home / "large.jsonl")]) as client:
        client.ask("initialize", protocolVersion="2025-11-25", capabilities={})
        client.ask("tools/call", name="big", arguments={"index": 127})
        yield Figure("`serve` on a recording of 1 GiB, to its first result", ms(started))
        yield Figure("Its peak memory", peak_mib(client.process.pid), "MiB")
