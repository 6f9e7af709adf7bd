"""The screen's features, its cost at rest, and the edit loop."""

import json
import statistics
import time
from collections.abc import Iterator

from panes import RESULT, Tui
from report import Figure
from rig import FRAME_MS, MIB, Option, Rig, launch_floor, ms, settle, stdio, time_call, time_keys
from terminal import ENTER, ESC, ctrl
from usage import cpu_ms

IDLE_SECONDS = 3


def time_page(tui: Tui, keys: str, expected: str) -> float:
    """From the keys to the text that they bring up. Esc then puts it away."""
    settle(tui)
    elapsed = ms(tui.send(keys), tui.wait(expected))
    tui.send(ESC)
    settle(tui)
    return elapsed


def features(rig: Rig) -> Iterator[Figure]:
    for tools, calls in [(10, 3), (5000, 300)]:
        with rig.ready(*stdio(filler=tools)) as tui:
            tui.send(ENTER)
            typing = statistics.median(time_keys(tui, list("hello world")))
            yield Figure(f"Typing in a form, {tools:,} tools", typing, at_most=FRAME_MS)
            for call in range(calls):
                tui.send(ctrl("u"), f"call {call}.", ENTER)
                tui.wait_in(RESULT, rf"Echo: call {call}\.")
            tui.leave_form()
            palette = time_page(tui, f":tool_{tools - 1:05}", f"▸ tool_{tools - 1:05}")
            yield Figure(f"Palette, finding the last of {tools:,} tools", palette)
            yield Figure(f"Findings and token costs, {tools:,} tools", time_page(tui, "f", "What the tools cost"))
            yield Figure(f"Timeline, {calls} calls", time_page(tui, "t", "p95"))
            yield Figure(f"Choosing a flow among {calls} calls", time_page(tui, "F", "chosen"))
    for label, size in [("64 KiB", 64 << 10), ("32 MiB", 32 * MIB)]:
        with rig.ready(*stdio(tools="tree", bytes=size)) as tui:
            time_call(tui, "tree-begins")
            tui.leave_form()
            tui.send("5", "z", "T")
            tui.wait_in(RESULT, '"first"')
            settle(tui)
            search = ms(tui.send("/needle", ENTER), tui.wait_in(RESULT, "needle-at-the-end"))
            yield Figure(f"Searching to the end of {label} of JSON", search)
            settle(tui)
            jq = ms(tui.send('|"rows=\\(.rows | length)"', ENTER), tui.wait(r"rows=[1-9]"))
            yield Figure(f"jq over {label} of JSON", jq)
            again = ms(tui.send("|", ctrl("u"), '"last=\\(.rows[-2].id)"', ENTER), tui.wait(r"last=[1-9]"))
            yield Figure(f"Another filter over those {label}", again)
            code = '"kinds=\\(.rows | unique | length)"'
            whole = ms(tui.send("|", ctrl("u"), code, ENTER), tui.wait(r"kinds=[1-9]"))
            yield Figure(f"A filter that compares all of those {label}", whole)


def saved_calls(rig: Rig) -> Iterator[Figure]:
    for count in (3, 3000):
        calls = [{"name": f"call {index}", "tool": "echo", "arguments": {"message": "hi"}} for index in range(count)]
        (rig.home / "mcp-calls.json").write_text(json.dumps({"version": 1, "calls": calls}))
        with rig.ready(*stdio()) as tui:
            yield Figure(f"Listing {count:,} saved calls", ms(tui.send("B"), tui.wait("call 2")))
            yield Figure(f"Running those {count:,}", ms(tui.send("r"), tui.wait(f"{count} of {count} passed")))


def clients(rig: Rig) -> Iterator[Figure]:
    for tools in (10, 5000):
        with rig.ready(*stdio(filler=tools)) as tui:
            seen = ms(tui.send("Vz"), tui.wait(r"\d tokens"))
            yield Figure(f"Token costs for another client, {tools:,} tools", seen)


def bulk(rig: Rig) -> Iterator[Figure]:
    with rig.ready(*stdio()) as tui:
        tui.send(ENTER, "hi")
        settle(tui)
        tui.leave_form()
        tui.send("M")
        settle(tui)
        yield Figure("A load with the form's defaults", ms(tui.send(ENTER), tui.wait("done")))
    with rig.screen("--demo") as tui:
        tui.wait("Events 1")
        yield Figure("Fuzzing a tool of the demo", ms(tui.send("Z"), tui.wait("0 failures in")))


def extensions(rig: Rig) -> Iterator[Figure]:
    for count in (10, 20_000):
        with rig.screen(*stdio(extensions="yes", count=count)) as tui:
            yield Figure(f"Launch to {count:,} skills", ms(tui.started, tui.wait(f"Skills {count}")))
            tui.wait("Events 1")
            yield Figure(f"Subscribing, to {count:,} occurrences", ms(tui.send("9s"), tui.wait(f"{count} occurrences")))


def idle(rig: Rig) -> Iterator[Figure]:
    with rig.ready(*stdio()) as tui:
        time_call(tui, "Echo: ")
        settle(tui, 0.5)
        before = cpu_ms(tui.process.pid)
        tui.watch(IDLE_SECONDS)
        yield Figure(f"CPU in {IDLE_SECONDS} s at rest", cpu_ms(tui.process.pid) - before, at_most=0)


def watch(rig: Rig) -> Iterator[Figure]:
    source = rig.home / "src/version.txt"
    source.parent.mkdir()
    source.write_text("edit-0")
    options: dict[str, Option] = {"tools": "version", "source": source}
    with rig.ready("--watch", str(source.parent), *stdio(**options)) as tui:
        time_call(tui, "edit-0")
        tui.leave_form()
        tui.send("p")
        delays = []
        for edit in range(1, 4):
            # Changes that follow each launch closely would be taken for the server's own.
            tui.watch(1.1)
            saved = time.perf_counter()
            source.write_text(f"edit-{edit}")
            delays.append(ms(saved, tui.wait_in(RESULT, f"edit-{edit}")))
    floor = statistics.median(launch_floor(rig, **options) for _ in range(3))
    share = statistics.median(delays) - floor
    yield Figure("From a save to the pinned call's result, less the server's launch", share, floor=floor, at_most=150)
