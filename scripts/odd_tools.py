"""A stdio server whose tools are those that clients treat differently, for `compare_clients.py`.

odd_tools.py definitions | results | one-mistype | two-pages | --catalogue FILE
"""

import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]
TEXT: Json = {"type": "string"}
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="


def record(**properties: Any) -> Json:
    return {"type": "object", "properties": properties}


def tool(name: str, schema: Json | None = None, **members: Any) -> Json:
    return {"name": name, "description": f"Does {name}.", "inputSchema": schema or record(), **members}


def numbered(length: int) -> str:
    """Text in which no stretch repeats."""
    return "".join(f"{number}," for number in range(length))[:length]


def says(*texts: str) -> list[Json]:
    return [{"type": "text", "text": text} for text in texts]


PARAMETERS: dict[str, Any] = {
    "bounds": {"type": "number", "description": "A size.", "minimum": 0, "multipleOf": 0.5, "default": 1},
    "shaped": {**TEXT, "format": "date", "pattern": "^2", "not": {"const": "2"}},
    "maybe": {"type": ["array", "null"]},
    "several_types": {"type": ["string", "integer"]},
    "untyped_choice": {"enum": [1, 2]},
    "only_described": {"description": "Anything."},
    "pair": {"type": "array", "prefixItems": [{"type": "integer"}], "items": False},
    "old_pair": {"type": "array", "items": [TEXT, {"type": "integer"}]},
    "booleans": record(any=True, none=False),
    "wide_letters": {**TEXT, "description": "\uff21 \ufb01 a\u200bb"},
    "wordy": {**TEXT, "description": numbered(5100)},
    "deep": record(list={"type": "array", "items": record(**{f"key{number}": TEXT for number in range(300)})}),
    "large_union": {"anyOf": [record(**{f"key{number}": TEXT}) for number in range(200)]},
}
CIRCLE = {**record(kind={"const": "circle"}, radius=TEXT), "required": ["kind", "radius"]}
SQUARE = {**record(kind={"const": "square"}, side=TEXT), "required": ["kind"]}
NAMES = ["a.b", "a-b", "a_b", "with space", "é😀", "w" * 70 + "1", "w" * 70 + "2", "x" * 119]

DEFINITIONS = [
    *(tool(name) for name in NAMES),
    *(tool(name, record(value=schema)) for name, schema in PARAMETERS.items()),
    *(tool(keyword, {"type": "object", keyword: [CIRCLE, SQUARE]}) for keyword in ("oneOf", "anyOf", "allOf")),
    tool("twice", description="The first."),
    tool("twice", description="The second."),
    tool("long_text", description=numbered(5000)),
    tool("bracketed", record(**{"page[size]": TEXT})),
    tool("referring", {**record(value={"$ref": "#/$defs/Used"}), "$defs": {"Used": TEXT, "Unused": TEXT}}),
    tool("for_app", _meta={"ui": {"visibility": ["app"]}}),
]

IMAGE = {"type": "image", "mimeType": "image/png", "data": PIXEL}
STRUCTURE = {"structuredContent": {"answer": "the structure"}}
RESULTS: dict[str, Json] = {
    "both": {"content": says("some words"), **STRUCTURE},
    "both_with_image": {"content": [*says("some words"), IMAGE], **STRUCTURE},
    "failed_with_both": {"content": says("some words"), "isError": True, **STRUCTURE},
    "link": {"content": [{"type": "resource_link", "name": "notes", "uri": "file:///notes.txt"}]},
    "embedded": {"content": [{"type": "resource", "resource": {"uri": "file:///notes.txt", "text": "the notes"}}]},
    "large_structure": {"content": [], "structuredContent": {"answer": numbered(60_000)}},
    "large_failure": {"content": says(numbered(15_000)), "isError": True},
    "wide": {"content": says(numbered(15_000).replace(",", "汉"))},
    **{f"length_{n}": {"content": says(numbered(n))} for n in (11_964, 11_965, 20_480, 20_481, 40_000, 50_001)},
}


def pages(scenario: str) -> list[list[Json]]:
    match scenario:
        case "definitions":
            return [DEFINITIONS]
        case "results":
            return [[tool(name, annotations={"readOnlyHint": True}) for name in RESULTS]]
        case "one-mistype":
            return [[tool("sound"), tool("mistyped", annotations={"idempotentHint": "yes"})]]
        case "two-pages":
            return [[tool("first")], [tool("second")]]
    return [json.loads(Path(scenario).read_text(encoding="utf-8"))["tools"]]


def outcome(method: str, params: Json) -> Json:
    match method:
        case "initialize":
            info = {"name": "odd-tools", "version": "1"}
            opening = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": info}
            return {"result": opening}
        case "tools/list":
            listed = pages(sys.argv[-1])
            number = int(params.get("cursor", 0))
            cursor = {"nextCursor": str(number + 1)} if number + 1 < len(listed) else {}
            return {"result": {"tools": listed[number], **cursor}}
        case "tools/call" if params["name"] in RESULTS:
            return {"result": RESULTS[params["name"]]}
    return {"error": {"code": -32601, "message": "there is no such method"}}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request and "method" in request:
            answer = outcome(request["method"], request.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
