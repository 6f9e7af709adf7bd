//! The shapes of what a server asks of its client.

use super::parts::{AUDIO_BLOCK, IMAGE_BLOCK, OBJECT, ROLE, TEXT_BLOCK, TEXTS, TOOL, TOOL_RESULT};
use super::types::Type::{self, *};
use super::types::{Member, optional, required, variant};
use crate::check::Rule;
use crate::protocol::Revision::{Jun2025 as R3, Nov2025 as R4};
use crate::protocol::method;

/// The params of a request.
pub fn of_request(name: &str) -> Type {
    match name {
        method::ELICIT => AllOf(&[COMMON, AnyOf(&[FORM_ELICITATION, URL_ELICITATION])]),
        method::SAMPLE => AllOf(&[COMMON, SAMPLING]),
        _ => COMMON,
    }
}

const COMMON: Type = Object(&[
    optional("_meta", Object(&[optional("progressToken", Id).until(R4)])),
    optional("task", Object(&[optional("ttl", Integer)]))
        .since(R4)
        .until(R4),
]);

const FORM_ELICITATION: Type = Object(&[
    optional("mode", Word(&["form"])).since(R4),
    required("message", Text),
    required("requestedSchema", FORM),
]);

pub const URL_ELICITATION: Type = Object(&[
    required("mode", Word(&["url"])),
    required("message", Text),
    required("url", Uri),
    required("elicitationId", Text).until(R4),
]);

const FORM: Type = Object(&[
    required("type", Word(&["object"])),
    required("properties", Map(&AllOf(&[LABELLED, FIELD]))).under(Rule::ElicitSchema),
    optional("required", TEXTS),
    optional("$schema", Text).since(R4),
]);

const LABELLED: Type = Object(&[optional("title", Text), optional("description", Text)]);

const FIELD: Type = Tagged(&[
    variant(
        "string",
        AllOf(&[TEXT_DEFAULT, AnyOf(&[FREE_TEXT, CHOICE, TITLED_CHOICE])]),
    ),
    variant("number", NUMBER_FIELD),
    variant("integer", NUMBER_FIELD),
    variant("boolean", Object(&[optional("default", Boolean)])),
    variant("array", CHOICES).since(R4),
]);

const TEXT_DEFAULT: Type = Object(&[optional("default", Text).since(R4)]);

const FREE_TEXT: Type = Object(&[
    optional("format", Word(&["email", "uri", "date", "date-time"])),
    optional("minLength", Integer),
    optional("maxLength", Integer),
]);

const CHOICE: Type = Object(&[required("enum", TEXTS)]);
const TITLED_CHOICE: Type = Object(&[required("oneOf", TITLED_OPTIONS)]);
const TITLED_OPTIONS: Type = List(&Object(&[required("const", Text), required("title", Text)]));

const NUMBER_FIELD: Type = Object(&[
    optional("minimum", Number),
    optional("maximum", Number),
    optional("default", Number).since(R4),
]);

const CHOICES: Type = Object(&[
    required("items", OPTIONS),
    optional("minItems", Integer),
    optional("maxItems", Integer),
    optional("default", TEXTS),
]);

const OPTIONS: Type = AnyOf(&[
    Object(&[required("type", Word(&["string"])), required("enum", TEXTS)]),
    Object(&[required("anyOf", TITLED_OPTIONS)]),
]);

const SAMPLING: Type = Object(&[
    required("messages", List(&SAMPLING_MESSAGE)),
    required("maxTokens", Integer),
    optional("systemPrompt", Text),
    optional("temperature", Number),
    optional("stopSequences", TEXTS),
    optional(
        "includeContext",
        Word(&["none", "thisServer", "allServers"]),
    ),
    optional("metadata", OBJECT),
    optional("modelPreferences", MODEL_PREFERENCES),
    optional("tools", List(&TOOL)).since(R4),
    optional("toolChoice", TOOL_CHOICE).since(R4),
]);

const TOOL_CHOICE: Type = Object(&[optional("mode", Word(&["auto", "required", "none"]))]);

const MODEL_PREFERENCES: Type = Object(&[
    optional("hints", List(&Object(&[optional("name", Text)]))),
    optional("costPriority", Fraction),
    optional("speedPriority", Fraction),
    optional("intelligencePriority", Fraction),
]);

const SAMPLING_MESSAGE: Type = Object(&[
    required("role", ROLE),
    required("content", SAMPLING_BLOCK).until(R3),
    required("content", AnyOf(&[SAMPLING_BLOCK, List(&SAMPLING_BLOCK)])).since(R4),
    META.since(R4),
]);

const META: Member = optional("_meta", OBJECT);

const SAMPLING_BLOCK: Type = Tagged(&[
    TEXT_BLOCK,
    IMAGE_BLOCK,
    AUDIO_BLOCK,
    variant("tool_use", TOOL_USE).since(R4),
    variant("tool_result", AllOf(&[USE_ANSWERED, TOOL_RESULT])).since(R4),
]);

const TOOL_USE: Type = Object(&[
    required("id", Text),
    required("name", Text),
    required("input", OBJECT),
    META,
]);

const USE_ANSWERED: Type = Object(&[required("toolUseId", Text), META]);
