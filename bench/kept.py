"""Sessions, reloading, load and fuzzing."""

import json
import statistics
import time
from collections.abc import Iterator

from report import Figure
from rig import MIB, Rig, launch_floor, ms, pipe, server, stdio


def session(rig: Rig) -> Iterator[Figure]:
    loads = [
        ("a small call", "echo", "Echo: ", {}),
        ("a call among 5,000 tools", "echo", "Echo: ", {"filler": 5000}),
        ("a 32 MiB result", "big", "big-begins", {"bytes": 32 * MIB}),
    ]
    for label, tool, expected, options in loads:
        rig.run("start", "kept", *stdio(tools=tool, **options))
        try:
            times = [rig.time_command("call", tool, "--session", "kept", expected=expected) for _ in range(5)]
        finally:
            rig.run("stop", "kept")
        yield Figure(f"`call --session`, {label}", statistics.median(times))


def reloading(rig: Rig) -> Iterator[Figure]:
    source = rig.home / "watched" / "server.py"
    source.parent.mkdir(exist_ok=True)
    source.write_text("first")
    for count in (10, 5000):
        tap = [rig.binary, "tap", "--watch", str(source.parent), "--"]
        with pipe(rig, tap + server(tools="version", filler=count, source=str(source))) as client:
            client.ask("initialize", protocolVersion="2025-11-25", capabilities={})
            client.requests.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
            client.ask("tools/call", name="version")
            times = []
            for version in range(5):
                saved = time.perf_counter()
                source.write_text(str(version))
                client.ask("tools/call", name="version")
                times.append(ms(saved))
        share = statistics.median(times) - launch_floor(rig, filler=count)
        yield Figure(f"`tap --watch`, {count:,} tools: our share from a save to the new answer", share, at_most=100)


def load(rig: Rig) -> Iterator[Figure]:
    for transport in ("stdio", "http"):
        with rig.target(transport) as target:
            report = rig.json("load", "echo", "--concurrency", "32", "--duration", "1", *target)
        yield Figure(f"`load` over {transport}, 32 at once", report["perSecond"], unit="calls/s")


def fuzz(rig: Rig) -> Iterator[Figure]:
    for fields in (5, 500):
        started = time.perf_counter()
        report = json.loads(rig.text("fuzz", "wide", "--json", "--seed", "1", *stdio(tools="wide", fields=fields)))
        yield Figure(f"`fuzz`, a tool with {fields} fields", ms(started), note=f"{report['calls']:,} calls")
