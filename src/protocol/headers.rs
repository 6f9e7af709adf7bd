//! The HTTP headers that mirror a modern request's body.

use std::collections::HashSet;

use super::content::encode_base64;
use super::{Message, Revision, events, method};
use crate::json::{Json, Kind, MAX_DEPTH};

pub const PROTOCOL_VERSION: &str = "mcp-protocol-version";
pub const SESSION_ID: &str = "mcp-session-id";
pub const METHOD: &str = "mcp-method";
pub const NAME: &str = "mcp-name";

const ANNOTATION: &str = "x-mcp-header";

/// An argument that a tool wants repeated in a header.
#[derive(Debug, PartialEq, Eq)]
pub struct Mirror {
    header: String,
    path: Vec<String>,
}

/// The arguments that `schema` marks with `x-mcp-header`, or why the marks are invalid.
pub fn mirrors(schema: Json<'_>) -> Result<Vec<Mirror>, String> {
    let mut found = Vec::new();
    if schema.mentions(ANNOTATION) && schema.depth() <= MAX_DEPTH {
        collect(schema, Some(Vec::new()), &mut found)?;
    }
    let mut seen = HashSet::new();
    match found
        .iter()
        .find(|mirror| !seen.insert(mirror.header.to_ascii_lowercase()))
    {
        Some(repeated) => Err(format!("{ANNOTATION} {:?} is used twice", repeated.header)),
        None => Ok(found),
    }
}

/// `path` is `None` once the way from the root has passed through anything but `properties`.
fn collect(
    schema: Json<'_>,
    path: Option<Vec<String>>,
    found: &mut Vec<Mirror>,
) -> Result<(), String> {
    for (keyword, value) in schema.members() {
        match &*keyword.text() {
            ANNOTATION => found.push(mirror(value, schema, path.clone())?),
            "properties" => {
                for (name, property) in value.members() {
                    collect(
                        property,
                        path.as_ref()
                            .map(|path| [&path[..], &[name.text().into()]].concat()),
                        found,
                    )?;
                }
            }
            "$defs" | "definitions" | "patternProperties" | "dependentSchemas" => {
                value
                    .members()
                    .try_for_each(|(_, inner)| collect(inner, None, found))?;
            }
            "const" | "default" | "enum" | "examples" => {}
            _ => std::iter::once(value)
                .chain(value.items())
                .try_for_each(|inner| collect(inner, None, found))?,
        }
    }
    Ok(())
}

fn mirror(name: Json<'_>, schema: Json<'_>, path: Option<Vec<String>>) -> Result<Mirror, String> {
    let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    let header = name
        .as_string()
        .filter(|name| !name.is_empty() && name.chars().all(is_token));
    let header = header.ok_or_else(|| format!("{ANNOTATION} {name} is not a header name"))?;
    let path = path.filter(|path| !path.is_empty());
    let path =
        path.ok_or_else(|| format!("{ANNOTATION} {name} is not reached through properties alone"))?;
    let declared = schema.get("type");
    let types: Vec<Json<'_>> = if declared.kind() == Kind::Array {
        declared.items().collect()
    } else {
        vec![declared]
    };
    let is_primitive = |kind: &Json<'_>| {
        ["string", "integer", "boolean"]
            .iter()
            .any(|allowed| kind.is(allowed))
    };
    if types.iter().any(is_primitive)
        && types
            .iter()
            .all(|kind| is_primitive(kind) || kind.is("null"))
    {
        Ok(Mirror { header, path })
    } else {
        Err(format!(
            "{ANNOTATION} {name} is not on a string, integer or boolean"
        ))
    }
}

/// All that HTTP sends beside a message in this revision.
pub fn of_message(
    revision: Revision,
    message: &Message<'_>,
    mirrors: &[Mirror],
) -> Vec<(String, String)> {
    let mut headers = Vec::new();
    if revision >= Revision::Jun2025 {
        headers.push((PROTOCOL_VERSION.to_owned(), revision.to_string()));
    }
    if revision.is_modern() {
        headers.extend(mirrored(message, mirrors));
    }
    headers
}

/// `Mcp-Method`, `Mcp-Name` and each `Mcp-Param-*` for a message.
pub fn mirrored(message: &Message<'_>, mirrors: &[Mirror]) -> Vec<(String, String)> {
    let Some(method) = message.method.as_str() else {
        return Vec::new();
    };
    let mut headers = vec![(METHOD.to_owned(), encode(&method))];
    let named = match &*method {
        method::CALL_TOOL | method::GET_PROMPT => message.body.get("name"),
        method::READ_RESOURCE => message.body.get("uri"),
        _ if events::is_of_subscription(&method) => message.body.get("name"),
        _ if method.starts_with("tasks/") => message.body.get("taskId"),
        _ => Json::default(),
    };
    headers.extend(named.as_str().map(|name| (NAME.to_owned(), encode(&name))));
    for Mirror { header, path } in mirrors {
        if let Some(value) = path
            .iter()
            .fold(message.body.get("arguments"), |json, key| json.get(key))
            .present()
        {
            let text = value
                .as_i64()
                .map_or_else(|| encode(&value.text()), |integer| integer.to_string());
            headers.push((format!("mcp-param-{header}"), text));
        }
    }
    headers
}

/// A value as a header may carry it.
fn encode(value: &str) -> String {
    let looks_wrapped = value.starts_with("=?base64?") && value.ends_with("?=");
    let is_plain =
        value.chars().all(|c| matches!(c, ' '..='~')) && value.trim() == value && !looks_wrapped;
    if is_plain {
        value.to_owned()
    } else {
        format!("=?base64?{}?=", encode_base64(value.as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(properties: &str) -> Result<Vec<Mirror>, String> {
        mirrors(Json::parse(format!(r#"{{"properties":{properties}}}"#).as_bytes()).unwrap())
    }

    #[test]
    fn arguments_are_mirrored_as_text() {
        let mirrors = of(
            r#"{"a":{"type":"string","x-mcp-header":"A"},"gone":{"type":"string","x-mcp-header":"G"},
            "o":{"properties":{"n":{"type":"integer","x-mcp-header":"N"}}}}"#,
        );
        let call = br#"{"id":1,"method":"tools/call","params":{"name":"t","arguments":{"a":"x\r\ny","o":{"n":2e3}}}}"#;
        let headers = mirrored(&Message::parse(call), &mirrors.unwrap());
        let values: Vec<&str> = headers.iter().map(|(_, value)| value.as_str()).collect();
        assert_eq!(values, ["tools/call", "t", "=?base64?eA0KeQ==?=", "2000"]);
    }

    #[test]
    fn invalid_marks_are_named() {
        for (properties, reason) in [
            (
                r#"{"a":{"type":"string","x-mcp-header":"a b"}}"#,
                "not a header name",
            ),
            (
                r#"{"a":{"type":"number","x-mcp-header":"A"}}"#,
                "not on a string",
            ),
            (
                r#"{"a":{"items":{"type":"string","x-mcp-header":"A"}}}"#,
                "properties alone",
            ),
            (
                r#"{"a":{"type":"string","x-mcp-header":"A"},"b":{"type":"string","x-mcp-header":"a"}}"#,
                "twice",
            ),
        ] {
            assert!(of(properties).unwrap_err().contains(reason), "{properties}");
        }
    }
}
