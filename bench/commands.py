"""Each command on a small and a large input, and each transport through a command and through the screen."""

import json
from collections.abc import Iterator

from report import Figure
from rig import MIB, Rig, server, stdio, time_call

TRANSPORTS = {"stdio": "stdio", "http": "Streamable HTTP", "sse": "HTTP+SSE", "ws": "WebSocket"}
SIZES = {"1 KiB": 1024, "32 MiB": 32 * MIB}


def write_json(rig: Rig, name: str, value: object) -> str:
    (rig.home / name).write_text(json.dumps(value))
    return name


def contract(count: int, kind: str) -> object:
    schema = {"type": "object", "properties": {"text": {"type": "string"}, "size": {"type": kind}}}
    return {"tools": [{"name": f"tool_{index}", "inputSchema": schema} for index in range(count)]}


def commands(rig: Rig) -> Iterator[Figure]:
    def timed(label: str, *arguments: str, expected: str) -> Figure:
        return Figure(f"`{arguments[0]}`, {label}", rig.time_command(*arguments, expected=expected))

    for count in (10, 20_000):
        target = stdio(tools="", filler=count)
        yield timed(f"{count:,} tools", "list", "tools", *target, expected=f"tool_{count - 1:05}")
        yield timed(f"{count:,} tools", "check", "--json", *target, expected="{")
        yield timed(f"{count:,} tools, `--as codex`", "list", "tools", "--as", "codex", *target, expected="tool_")
        yield timed(f"{count:,} tools", "describe", *target, expected=f"tool_{count - 1:05}")
        old, new = (write_json(rig, f"{kind}.json", contract(count, kind)) for kind in ("integer", "number"))
        yield timed(f"{count:,} tools, all changed", "diff", old, new, expected=f"{count} safe")
    for label, size in SIZES.items():
        target = stdio(tools="big", bytes=size)
        yield timed(label, "call", "big", *target, expected="big-begins")
        yield timed(f"{label}, `--as codex`", "call", "big", "--as", "codex", *target, expected="big-begins")
        yield timed(label, "prompt", "essay", *target, expected="lazy dog")
        yield timed(label, "read", "bench://book", *target, expected="lazy dog")
        yield timed(label, "send", "tools/call", '{"name":"big"}', *target, expected="big-begins")
        yield timed(f"{label} of instructions", "info", *stdio(instructions=size), expected="word word")
        recording = f"{size}.jsonl"
        rig.time_command("call", "big", "--record", recording, *target, expected="big-begins")
        replay = rig.time_command("call", "big", "--", rig.binary, "serve", recording, expected="big-begins")
        yield Figure(f"`serve FILE` answering a `call`, {label}", replay)
    for count in (10, 50_000):
        each = ["call", "each", "--as", "codex", *stdio(tools="each", count=count)]
        yield timed(f"{count:,} blocks and their structure, `--as codex`", *each, expected="Issue 1")
    for count in (3, 3000):
        expect = {"jq": '.content[0].text == "Echo: hi"'}
        calls = [
            {"name": f"call {index}", "tool": "echo", "arguments": {"message": "hi"}, "expect": expect}
            for index in range(count)
        ]
        saved = write_json(rig, "calls.json", {"version": 1, "calls": calls})
        yield timed(f"{count:,} saved calls", "test", saved, *stdio(), expected=f"call {count - 1}")
        program, *arguments = server()
        servers = {f"server-{index}": {"command": program, "args": arguments} for index in range(count)}
        config = write_json(rig, "config.json", {"mcpServers": servers})
        yield timed(f"{count:,} in a file", "servers", "--config", config, expected=f"server-{count - 1}")


def extensions(rig: Rig) -> Iterator[Figure]:
    for count in (10, 20_000):
        target = stdio(extensions="yes", count=count)
        listed = rig.time_command("list", "skills", *target, expected=f"skill-{count - 1:05}")
        yield Figure(f"`list`, {count:,} skills", listed)
        heard = rig.time_command("listen", "--event", "beat", "--count", str(count), *target, expected=f"b{count - 1}")
        yield Figure(f"`listen --event`, {count:,} occurrences", heard)
    yield Figure("`skill`, of the demo", rig.time_command("skill", "plan-a-trip", "--demo", expected="# Plan"))


def transports(rig: Rig) -> Iterator[Figure]:
    loads = [
        ("a small call", "echo", "Echo: ", {}),
        ("a 32 MiB result", "big", "big-begins", {"bytes": 32 * MIB}),
        ("100,000 notifications", "flood", "flooded-100000", {"count": 100_000}),
    ]
    for transport, name in TRANSPORTS.items():
        for label, tool, expected, options in loads:
            with rig.target(transport, tools=tool, **options) as target:
                yield Figure(f"{name}, {label}: `call`", rig.time_command("call", tool, *target, expected=expected))
                with rig.ready(*target) as tui:
                    yield Figure(f"{name}, {label}: Enter to result", time_call(tui, expected))
