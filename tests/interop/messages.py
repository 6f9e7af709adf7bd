"""One message of each kind that a server sends, with every member that any revision gives it."""

from dataclasses import dataclass, field
from typing import Any

R2, R3, R4, R5 = REVISIONS = ("2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28")
IO = "io.modelcontextprotocol/"
STAMP = "2026-01-12T15:00:58Z"

ICONS = [{"src": "https://example.com/a.png", "mimeType": "image/png", "sizes": ["48x48"], "theme": "dark"}]
NAMED = {"name": "a", "title": "A", "description": "One."}
LISTED = {**NAMED, "icons": ICONS, "_meta": {}}
NOTED = {"annotations": {"audience": ["user"], "priority": 0.5, "lastModified": STAMP}, "_meta": {}}
INFO = {**NAMED, "version": "1", "websiteUrl": "https://example.com", "icons": ICONS}
RESOURCE = {**LISTED, **NOTED, "uri": "file:///a", "mimeType": "text/plain", "size": 3}
CONTENTS = [{"uri": "file:///a", "mimeType": "a/b", "_meta": {}, key: "AAAA"} for key in ("text", "blob")]
TEXT = {"type": "text", "text": "a", **NOTED}
MEDIA = [{"type": kind, "data": "AAAA", "mimeType": "a/b", **NOTED} for kind in ("image", "audio")]
SCHEMA = {"type": "object", "properties": {"a": {}}, "required": ["a"]}
HINTS = {f"{hint}Hint": False for hint in ("readOnly", "destructive", "idempotent", "openWorld")}
TOOL = {
    **LISTED,
    "inputSchema": SCHEMA,
    "outputSchema": SCHEMA,
    "annotations": {"title": "A", **HINTS},
    "execution": {"taskSupport": "optional"},
}
TASK = {
    "taskId": "t",
    "status": "working",
    "statusMessage": "Busy.",
    "createdAt": STAMP,
    "lastUpdatedAt": STAMP,
    "ttl": 1,
    "pollInterval": 1,
}
CAPABILITIES = {
    "tools": {"listChanged": True},
    "prompts": {"listChanged": True},
    "resources": {"listChanged": True, "subscribe": True},
    "logging": {},
    "completions": {},
    "experimental": {"a": {}},
    "extensions": {"com.example/a": {}},
    "tasks": {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}},
}
LABELS = {"title": "A", "description": "One."}
FIELDS = {
    "text": {"type": "string", **LABELS, "format": "email", "minLength": 1, "maxLength": 9, "default": "a"},
    "number": {"type": "integer", **LABELS, "minimum": 1, "maximum": 9, "default": 2},
    "flag": {"type": "boolean", **LABELS, "default": True},
    "choice": {"type": "string", "enum": ["a"], "enumNames": ["A"]},
}
NEWER_FIELDS = {
    "titled": {"type": "string", "oneOf": [{"const": "a", "title": "A"}]},
    "several": {"type": "array", "items": {"type": "string", "enum": ["a"]}, "minItems": 1, "default": ["a"]},
    "titles": {"type": "array", "items": {"anyOf": [{"const": "a", "title": "A"}]}, "maxItems": 1},
}


@dataclass(frozen=True)
class Sample:
    #: As the official schema names it.
    type: str
    method: str
    #: A result, or else the params.
    body: dict[str, Any]
    asked_with: dict[str, Any] = field(default_factory=dict)

    @property
    def is_result(self) -> bool:
        return self.type.endswith("Result")


def results(revision: str) -> list[Sample]:
    blocks = [TEXT, *MEDIA, *({"type": "resource", "resource": contents, **NOTED} for contents in CONTENTS)]
    if revision >= R3:
        blocks.append({"type": "resource_link", **RESOURCE})
    page = {"nextCursor": "c"}
    prompt = {**LISTED, "arguments": [{**NAMED, "required": True}]}
    template = {**LISTED, **NOTED, "uriTemplate": "file:///{a}", "mimeType": "text/plain"}
    opening = {"capabilities": CAPABILITIES, "instructions": "Be brief."}
    found = [
        Sample("ListToolsResult", "tools/list", {"tools": [TOOL], **page}),
        Sample("ListPromptsResult", "prompts/list", {"prompts": [prompt], **page}),
        Sample("ListResourcesResult", "resources/list", {"resources": [RESOURCE], **page}),
        Sample("ListResourceTemplatesResult", "resources/templates/list", {"resourceTemplates": [template], **page}),
        Sample("ReadResourceResult", "resources/read", {"contents": CONTENTS}),
        Sample("CallToolResult", "tools/call", {"content": blocks, "isError": False, "structuredContent": {}}),
        Sample("GetPromptResult", "prompts/get", {"description": "a", "messages": [{"role": "user", "content": TEXT}]}),
        Sample("CompleteResult", "completion/complete", {"completion": {"values": ["a"], "total": 1, "hasMore": True}}),
    ]
    if revision == R5:
        waiting = {
            "resultType": "input_required",
            "requestState": "s",
            "inputRequests": {"k": {"method": "roots/list"}},
        }
        found.append(Sample("DiscoverResult", "server/discover", {"supportedVersions": [R5], **opening}))
        found.append(Sample("InputRequiredResult", "tools/call", waiting))
    else:
        handshake = {"protocolVersion": revision, "serverInfo": INFO, **opening}
        found.append(Sample("InitializeResult", "initialize", handshake))
        found.append(Sample("EmptyResult", "logging/setLevel", {}))
    if revision == R4:
        found.append(Sample("CreateTaskResult", "tools/call", {"task": TASK}, {"task": {}}))
        found.append(Sample("GetTaskResult", "tasks/get", TASK))
        found.append(Sample("CancelTaskResult", "tasks/cancel", TASK))
        found.append(Sample("ListTasksResult", "tasks/list", {"tasks": [TASK], **page}))
    return [Sample(one.type, one.method, {**common(one, revision), **one.body}, one.asked_with) for one in found]


def common(sample: Sample, revision: str) -> dict[str, Any]:
    if revision < R5:
        return {"_meta": {}}
    is_cached = sample.method.endswith(("/list", "/read", "/discover"))
    cache = {"ttlMs": 0, "cacheScope": "public"} if is_cached else {}
    return {"resultType": "complete", "_meta": {IO + "serverInfo": INFO}, **cache}


def requests(revision: str) -> list[Sample]:
    messages = [{"role": "user", "content": block} for block in (TEXT, *MEDIA)]
    priorities = {f"{name}Priority": 0.5 for name in ("cost", "speed", "intelligence")}
    sampling = {
        "messages": messages,
        "maxTokens": 9,
        "systemPrompt": "a",
        "temperature": 0.5,
        "stopSequences": ["a"],
        "includeContext": "none",
        "metadata": {},
        "modelPreferences": {"hints": [{"name": "a"}], **priorities},
    }
    fields = FIELDS
    found = []
    if revision >= R4:
        fields = FIELDS | NEWER_FIELDS
        use = {"type": "tool_use", "id": "u", "name": "a", "input": {}}
        outcome = {"type": "tool_result", "toolUseId": "u", "content": [TEXT], "isError": False}
        messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": outcome, "_meta": {}}]
        sampling |= {"tools": [TOOL], "toolChoice": {"mode": "auto"}}
        visit = {"mode": "url", "message": "a", "url": "https://example.com", "elicitationId": "e"}
        found.append(Sample("ElicitRequest", "elicitation/create", visit))
    if revision >= R3:
        form = {"message": "a", "requestedSchema": {"type": "object", "properties": fields, "required": ["text"]}}
        found.append(Sample("ElicitRequest", "elicitation/create", form))
    return [*found, Sample("CreateMessageRequest", "sampling/createMessage", sampling)]


def notifications(revision: str) -> list[Sample]:
    progress = {"progressToken": 7, "progress": 1, "total": 2, "message": "a"}
    found = [
        Sample("LoggingMessageNotification", "notifications/message", {"level": "info", "logger": "a", "data": 1}),
        Sample("ProgressNotification", "notifications/progress", progress),
        Sample("ResourceUpdatedNotification", "notifications/resources/updated", {"uri": "file:///a"}),
        Sample("CancelledNotification", "notifications/cancelled", {"requestId": 1, "reason": "a"}),
        Sample("ToolListChangedNotification", "notifications/tools/list_changed", {"_meta": {}}),
    ]
    if revision == R4:
        found.append(Sample("TaskStatusNotification", "notifications/tasks/status", TASK))
    if revision == R5:
        granted = {"notifications": {"toolsListChanged": True, "resourceSubscriptions": ["file:///a"]}}
        acknowledged = "notifications/subscriptions/acknowledged"
        found.append(Sample("SubscriptionsAcknowledgedNotification", acknowledged, granted))
    return found
