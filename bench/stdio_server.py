"""The scripted MCP server, on stdio: `stdio_server.py [OPTION=VALUE...]`.

It imports little and builds large answers by repeating bytes, so that its own time hides little of a client's.
"""

import json
import os
import sys
from collections.abc import Iterator
from typing import Any

DEFAULTS = {
    "tools": "echo",  # Names from `Server.call`, separated by commas.
    "filler": "0",  # How many more tools are listed after those.
    "pages": "1",  # Each further page of the list has one more tool.
    "fields": "1",  # Of the tool `wide`.
    "count": "10",  # Notifications in a flood.
    "padding": "0",  # Bytes added to each of them.
    "bytes": "1024",  # Of a large answer.
    "instructions": "0",  # Their bytes.
    "depth": "1",  # Of the result of `deep`.
    "extensions": "",  # With any text it is modern, and has `count` skills and as many occurrences of an event.
    "source": "",  # A file, read at launch, whose text `version` returns.
}
LINE = b"The quick brown fox jumps over the lazy dog, and then it does so once again.\\n"
ROW = b'{"id":12345,"name":"quick brown fox","tags":["lazy","dog"],"place":{"x":1.5,"y":-2}},'
TABLE_ROW = b'{"id":%d,"title":"Issue %d of the table","status":"open","labels":["a","b"],"votes":%d}'
NOTIFICATION = (
    b'{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"%s %07d of the flood%s"}}'
)
BATCH_BYTES = 64 << 10
METHOD_NOT_FOUND, INVALID_PARAMS = -32601, -32602


class RefusalError(Exception):
    """Its arguments are a JSON-RPC error's code and message."""


def encode(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def text_result(text: str) -> bytes:
    return encode({"content": [{"type": "text", "text": text}]})


def fill(head: bytes, unit: bytes, tail: bytes, size: int) -> bytes:
    """Exactly `size` bytes, if the head and tail fit."""
    repeats, rest = divmod(max(size - len(head) - len(tail), 0), len(unit))
    return b"".join([head, unit * repeats, b" " * rest, tail])


class Server:
    def __init__(self, arguments: list[str]) -> None:
        self.options = DEFAULTS | dict(argument.split("=", 1) for argument in arguments)
        self.source = ""
        if self.options["source"]:
            with open(self.options["source"]) as file:
                self.source = file.read()

    def number(self, option: str) -> int:
        return int(self.options[option])

    def answer(self, frame: bytes) -> Iterator[list[bytes]]:
        """The frames that answer one, in batches that are worth a write each."""
        request = json.loads(frame)
        if "id" not in request or "method" not in request:
            return
        method, params = request["method"], request.get("params") or {}
        if method == "tools/call" and params.get("name") == "flood":
            yield from self.flood()
        head = b'{"jsonrpc":"2.0","id":%s,"result":' % encode(request["id"])
        try:
            yield [b"".join([head, self.result(method, params, self.number("bytes") - len(head) - 1), b"}"])]
        except RefusalError as refusal:
            error = dict(zip(["code", "message"], refusal.args, strict=True))
            yield [encode({"jsonrpc": "2.0", "id": request["id"], "error": error})]

    def result(self, method: str, params: dict[str, Any], size: int) -> bytes:
        match method:
            case "initialize":
                return encode(
                    {
                        "protocolVersion": "2025-11-25",
                        "capabilities": {"tools": {}, "prompts": {}, "resources": {}, "logging": {}},
                        # The version tells one launch from the next.
                        "serverInfo": {"name": "bench", "version": str(os.getpid())},
                        "instructions": "word " * (self.number("instructions") // 5),
                    }
                )
            case "server/discover" | "skills/list" | "events/list" | "events/poll" if self.options["extensions"]:
                return encode({"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} | self.extension(method))
            case "ping" | "logging/setLevel":
                return b"{}"
            case "tools/list":
                return self.list_tools(params.get("cursor", "1"))
            case "tools/call":
                return self.call(params.get("name", ""), params.get("arguments") or {}, size)
            case "prompts/list":
                return b'{"prompts":[{"name":"essay","description":"A long prompt"}]}'
            case "prompts/get" if params.get("name") == "essay":
                return fill(b'{"messages":[{"role":"user","content":{"type":"text","text":"', LINE, b'"}}]}', size)
            case "resources/list":
                return b'{"resources":[{"name":"book","uri":"bench://book","description":"A long text"}]}'
            case "resources/templates/list":
                return b'{"resourceTemplates":[]}'
            case "resources/read" if params.get("uri") == "bench://book":
                return fill(b'{"contents":[{"uri":"bench://book","text":"', LINE, b'"}]}', size)
            case "prompts/get" | "resources/read":
                raise RefusalError(INVALID_PARAMS, "No such item")
        raise RefusalError(METHOD_NOT_FOUND, "Method not found")

    def extension(self, method: str) -> dict[str, Any]:
        numbers = range(self.number("count"))
        match method:
            case "skills/list":
                names = (f"skill-{number:05}" for number in numbers)
                entries = [(f"bench://{name}/SKILL.md", {"name": name, "description": "A skill"}) for name in names]
                return {
                    "skills": [{"uri": uri, "frontmatter": front, "resources": "dynamic"} for uri, front in entries]
                }
            case "events/list":
                return {"events": [{"name": "beat", "delivery": ["poll"], "payloadSchema": {"required": ["number"]}}]}
            case "events/poll":
                beat = {"name": "beat", "timestamp": "2027-01-01T00:00:00Z"}
                return {"events": [beat | {"eventId": f"b{number}", "data": {"number": number}} for number in numbers]}
        declared: dict[str, Any] = {f"io.modelcontextprotocol/{name}": {} for name in ("skills", "events")}
        return {"supportedVersions": ["2026-07-28"], "capabilities": {"resources": {}, "extensions": declared}}

    def call(self, name: str, arguments: dict[str, Any], size: int) -> bytes:
        match name:
            case "echo":
                return text_result(f"Echo: {arguments.get('message')}")
            case "wide":
                return text_result(f"got {len(arguments)} fields")
            case "version":
                return text_result(self.source)
            case "flood":
                return text_result(f"flooded-{self.number('count')}")
            case "big":
                return fill(b'{"content":[{"type":"text","text":"big-begins\\n', LINE, b'"}]}', size)
            case "tree":
                head = b'{"content":[],"structuredContent":{"first":"tree-begins","rows":['
                return fill(head, ROW, b'{}],"last":"needle-at-the-end"}}', size)
            case "table":
                rows = b",".join(TABLE_ROW % (n, n * 7919 % 1000003, n % 97) for n in range(self.number("count")))
                return b'{"content":[],"structuredContent":{"first":"table-begins","rows":[%s]}}' % rows
            case "each":
                # As Python's SDK gives a list: a block for each item, and all of them as the structure.
                items = [{"id": n, "title": f"Issue {n}"} for n in range(self.number("count"))]
                blocks = [{"type": "text", "text": json.dumps(item, indent=2)} for item in items]
                return json.dumps({"content": blocks, "structuredContent": {"result": items}}).encode()
            case "deep":
                depth = self.number("depth")
                return b'{"content":[],"structuredContent":%s0%s}' % (b'{"a":' * depth, b"}" * depth)
        raise RefusalError(INVALID_PARAMS, "No such tool")

    def list_tools(self, cursor: str) -> bytes:
        if not str(cursor).isdigit():
            raise RefusalError(INVALID_PARAMS, "No such cursor")
        page = int(cursor)
        names = [f"paged_{page}"]
        if page == 1:
            names = [*filter(None, self.options["tools"].split(","))]
            names += [f"tool_{index:05}" for index in range(self.number("filler"))]
        tools = ",".join(
            f'{{"name":"{name}","description":"The {name} tool",'
            f'"inputSchema":{{"type":"object","properties":{self.properties(name)}}}}}'
            for name in names
        )
        more = f',"nextCursor":"{page + 1}"' if page < self.number("pages") else ""
        return f'{{"tools":[{tools}]{more}}}'.encode()

    def properties(self, tool: str) -> str:
        if tool == "wide":
            field = {"type": "string", "maxLength": 200, "description": "Any text"}
            return json.dumps({f"field_{index:05}": field for index in range(self.number("fields"))})
        if tool == "echo" or tool.startswith("tool_"):
            return '{"message":{"type":"string","description":"What to say"}}'
        return "{}"

    def flood(self) -> Iterator[list[bytes]]:
        count, padding = self.number("count"), b"." * self.number("padding")
        step = max(BATCH_BYTES // (len(NOTIFICATION) + len(padding)), 1)
        yield [NOTIFICATION % (b"primordial", 0, padding)]
        for start in range(1, count, step):
            yield [NOTIFICATION % (b"entry", index, padding) for index in range(start, min(start + step, count))]


def main() -> None:
    server, output = Server(sys.argv[1:]), sys.stdout.buffer
    for line in sys.stdin.buffer:
        for batch in server.answer(line):
            output.write(b"\n".join(batch))
            output.write(b"\n")
            output.flush()


if __name__ == "__main__":
    main()
