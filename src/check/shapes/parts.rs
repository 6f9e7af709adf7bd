//! The shapes that several messages share: content, listed items and tasks.

use super::types::Type::{self, *};
use super::types::{Member, optional, required, variant};
use crate::check::Rule;
use crate::protocol::Revision::{Jul2026 as R5, Jun2025 as R3, Mar2025 as R2, Nov2025 as R4};

pub const OBJECT: Type = Object(&[]);
pub const TEXTS: Type = List(&Text);
pub const ROLE: Type = Word(&["user", "assistant"]);

const META: Member = optional("_meta", OBJECT).since(R3);
const NAME: Member = required("name", Text);
const TITLE: Member = optional("title", Text).since(R3);
const DESCRIPTION: Member = optional("description", Text);
const MIME_TYPE: Member = optional("mimeType", Text);
const ICONS: Member = optional("icons", List(&ICON)).since(R4);

const ICON: Type = Object(&[
    required("src", Uri),
    MIME_TYPE,
    optional("sizes", TEXTS),
    optional("theme", Word(&["light", "dark"])),
]);

const ANNOTATIONS: Member = optional(
    "annotations",
    Object(&[
        optional("audience", List(&ROLE)),
        optional("priority", Fraction),
        optional("lastModified", Moment).since(R3),
    ]),
);

pub const IMPLEMENTATION: Type = Object(&[
    NAME,
    required("version", Text),
    TITLE,
    DESCRIPTION.since(R4),
    optional("websiteUrl", Uri).since(R4),
    ICONS,
]);

pub const TEXT_BLOCK: Member =
    variant("text", Object(&[required("text", Text), ANNOTATIONS, META]));
pub const IMAGE_BLOCK: Member = variant("image", MEDIA);
pub const AUDIO_BLOCK: Member = variant("audio", MEDIA).since(R2);

const MEDIA: Type = Object(&[
    required("data", Base64),
    required("mimeType", Text),
    ANNOTATIONS,
    META,
]);

pub const CONTENT_BLOCK: Type = Tagged(&[
    TEXT_BLOCK,
    IMAGE_BLOCK,
    AUDIO_BLOCK,
    variant("resource_link", RESOURCE).since(R3),
    variant(
        "resource",
        Object(&[required("resource", RESOURCE_CONTENTS), ANNOTATIONS, META]),
    ),
]);

pub const RESOURCE_CONTENTS: Type = AllOf(&[
    Object(&[required("uri", Uri), MIME_TYPE, META]),
    AnyOf(&[
        Object(&[required("text", Text)]),
        Object(&[required("blob", Base64)]),
    ]),
]);

pub const TOOL_RESULT: Type = Object(&[
    required("content", List(&CONTENT_BLOCK)),
    optional("isError", Boolean),
    optional("structuredContent", OBJECT).since(R3).until(R4),
]);

pub const TOOL: Type = Object(&[
    NAME,
    TITLE,
    DESCRIPTION,
    required("inputSchema", OBJECT_SCHEMA).under(Rule::ToolSchema),
    OUTPUT_SCHEMA.since(R3).until(R4),
    optional("outputSchema", Object(&[DIALECT]))
        .since(R5)
        .under(Rule::ToolSchema),
    optional("annotations", TOOL_ANNOTATIONS).since(R2),
    optional("execution", EXECUTION).since(R4).until(R4),
    ICONS,
    META,
]);

const OUTPUT_SCHEMA: Member = optional("outputSchema", OBJECT_SCHEMA).under(Rule::ToolSchema);
const DIALECT: Member = optional("$schema", Text).since(R4);

const OBJECT_SCHEMA: Type = Object(&[
    required("type", Word(&["object"])),
    optional("properties", Map(&OBJECT)).until(R4),
    optional("required", TEXTS).until(R4),
    DIALECT,
]);

const TOOL_ANNOTATIONS: Type = Object(&[
    optional("title", Text),
    optional("readOnlyHint", Boolean),
    optional("destructiveHint", Boolean),
    optional("idempotentHint", Boolean),
    optional("openWorldHint", Boolean),
]);

const EXECUTION: Type = Object(&[optional(
    "taskSupport",
    Word(&["forbidden", "optional", "required"]),
)]);

pub const PROMPT: Type = Object(&[
    NAME,
    TITLE,
    DESCRIPTION,
    optional("arguments", List(&PROMPT_ARGUMENT)),
    ICONS,
    META,
]);

const PROMPT_ARGUMENT: Type = Object(&[NAME, TITLE, DESCRIPTION, optional("required", Boolean)]);

pub const RESOURCE: Type = Object(&[
    required("uri", Uri),
    NAME,
    TITLE,
    DESCRIPTION,
    MIME_TYPE,
    optional("size", Integer),
    ANNOTATIONS,
    ICONS,
    META,
]);

pub const TEMPLATE: Type = Object(&[
    required("uriTemplate", UriTemplate),
    NAME,
    TITLE,
    DESCRIPTION,
    MIME_TYPE,
    ANNOTATIONS,
    ICONS,
    META,
]);

/// From 2026-07-28 on, as the tasks extension has it.
pub const TASK: Type = Object(&[
    required("taskId", Text),
    required("status", TASK_STATUS),
    optional("statusMessage", Text),
    required("createdAt", Text),
    required("lastUpdatedAt", Text),
    required("ttl", IntegerOrNull).until(R4),
    optional("pollInterval", Integer).until(R4),
    required("ttlMs", IntegerOrNull).since(R5),
    optional("pollIntervalMs", Integer).since(R5),
    optional("result", TOOL_RESULT).since(R5),
    optional("error", ERROR).since(R5),
    optional("inputRequests", Map(&OBJECT)).since(R5),
]);

const TASK_STATUS: Type = Word(&[
    "working",
    "input_required",
    "completed",
    "failed",
    "cancelled",
]);

pub const ERROR: Type = Object(&[required("code", Integer), required("message", Text)]);
