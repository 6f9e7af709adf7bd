"""Each member of each message gets each wrong type in turn, and our verdict is that of the official schema."""

import copy
import json

import pytest
from messages import CAPABILITIES, INFO, IO, R5, REVISIONS, notifications, requests, results
from servers import javascript

MISSING = object()
REPLACEMENTS = [MISSING, None, True, 1, 1.5, "a b", [], {}]
# The rules that hold a message to the schema. The others go by what was said before.
OF_SHAPES = {"bad-shape", "bad-base64", "tool-schema", "elicit-schema", "cache-fields", "result-type"}
CLIENT = {"roots": {}, "sampling": {"tools": {}}, "elicitation": {"form": {}, "url": {}}}


def paths(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from paths(child, (*path, key))


def changed(body, path, replacement):
    body = holder = json.loads(json.dumps(body))
    for key in path[:-1]:
        holder = holder[key]
    if replacement is MISSING:
        del holder[path[-1]]
    else:
        holder[path[-1]] = copy.copy(replacement)
    return body


def opening(revision):
    if revision == R5:
        return []
    result = {"protocolVersion": revision, "capabilities": CAPABILITIES, "serverInfo": INFO}
    return [
        ("sent", {"id": 0, "method": "initialize", "params": {"capabilities": CLIENT}}),
        ("received", {"id": 0, "result": result}),
        ("sent", {"method": "notifications/initialized"}),
    ]


def exchange(sample, body, revision):
    """The frames that end with this body, and the value that the official schema has a type for."""
    about = {"_meta": {IO + "protocolVersion": R5, IO + "clientCapabilities": CLIENT}} if revision == R5 else {}
    method = sample.method if sample.is_result else "tools/call"
    frames = [*opening(revision), ("sent", {"id": 1, "method": method, "params": {**sample.asked_with, **about}})]
    if sample.is_result:
        return [*frames, ("received", {"id": 1, "result": body})], body
    message = {"method": sample.method, "params": body}
    if sample.type.endswith("Request") and revision == R5:
        result = {"resultType": "input_required", "inputRequests": {"k": message}}
        return [*frames, ("received", {"id": 1, "result": result})], message
    if sample.type.endswith("Request"):
        message["id"] = 1
    return [*frames, ("received", message)], {"jsonrpc": "2.0", **message}


def is_ruled_by_prose(revision, path, replacement):
    """Whether the specification's text asks for more than its schema does."""
    is_in_schema = any(key in ("inputSchema", "outputSchema") for key in path[:-1])
    # A tool's schemas must be valid JSON Schema, and a result's type and revision must be known ones.
    is_unknown_word = path[0] in ("resultType", "protocolVersion") and replacement == "a b"
    return (is_in_schema and revision == R5) or is_unknown_word


def is_wrong_in_package(path, replacement):
    """The package's schema makes a form's bounds integers, where the specification's makes them numbers."""
    return path[-2:-1] == ("number",) and path[-1] in ("minimum", "maximum", "default") and replacement == 1.5


SAMPLES = [
    pytest.param(revision, sample, id=f"{revision}-{sample.type}")
    for revision in REVISIONS
    for sample in (*results(revision), *requests(revision), *notifications(revision))
]


@pytest.mark.parametrize(("revision", "sample"), SAMPLES)
def test_our_verdict_is_the_schemas(mcp, revision, sample):
    changes = [(path, replacement) for path in paths(sample.body) for replacement in REPLACEMENTS]
    bodies = [sample.body, *(changed(sample.body, *change) for change in changes)]
    lines = [{"format": "mcp-tui-recording", "version": 1}]
    values, last_entries = [], []
    for connection, body in enumerate(bodies):
        frames, value = exchange(sample, body, revision)
        for channel, frame in frames:
            lines.append({"time": 0, "connection": connection, "channel": channel, "json": {"jsonrpc": "2.0", **frame}})
        values.append({"revision": revision, "type": sample.type, "value": value})
        last_entries.append(len(lines) - 1)
    (mcp.home / "all.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    (mcp.home / "values.json").write_text(json.dumps(values))
    official = json.loads(mcp.execute(javascript("official-verdicts", "values.json")).stdout)
    report = json.loads(mcp.run("check", "--json", "--recording", "all.jsonl", status=None).stdout)
    refused = {finding["entry"] for finding in report["findings"] if finding["id"] in OF_SHAPES}
    broken = {finding["entry"] for finding in report["findings"] if finding["level"] == "MUST"}
    advised = {advice["entry"] for advice in report["advice"] if advice["id"] == "sdk-refuses"}

    assert official[0]["schema"] and last_entries[0] not in refused | advised
    differences = []
    for (path, replacement), verdict, entry in zip(changes, official[1:], last_entries[1:], strict=True):
        told = f"{path} as {'missing' if replacement is MISSING else json.dumps(replacement)}"
        if not verdict["schema"]:
            if entry not in refused and not is_wrong_in_package(path, replacement):
                differences.append(f"we take {told}")
        elif entry in refused:
            if not is_ruled_by_prose(revision, path, replacement):
                differences.append(f"we refuse {told}")
        elif revision != R5 and verdict.get("sdk") is False and entry not in advised | broken:
            differences.append(f"no advice on {told}")
    assert not differences, "\n".join(differences)
