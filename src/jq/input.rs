//! JSON as jaq holds it. jaq's own reader would refuse a whole result for one string that is cut
//! inside an emoji.

use std::borrow::Cow;

use bytes::Bytes;
use jaq_json::{Map, Val};

use super::needs::{Need, Parts};
use crate::json::{self, Json, Kind, MAX_DEPTH};

/// The parts of `source` that a filter needs, with null in place of the others.
pub(super) fn parse(source: &Bytes, need: &Need) -> Result<Val, String> {
    let whole = Json::parse(source).map_err(|error| error.to_string())?;
    read(whole, need, source)
}

fn read(value: Json<'_>, need: &Need, source: &Bytes) -> Result<Val, String> {
    match (need, value.kind()) {
        (Need::Nothing, _) => Ok(Val::Null),
        (Need::Parts(parts), Kind::Object) => read_object(value, parts, source),
        (Need::Parts(parts), Kind::Array) => read_array(value, parts, source),
        (_, Kind::Object | Kind::Array) => read_whole(value, source),
        _ => read_plain(value, source),
    }
}

fn read_object(value: Json<'_>, parts: &Parts, source: &Bytes) -> Result<Val, String> {
    let member = |(key, value): (Json<'_>, Json<'_>)| {
        let need = parts.members.get(&*key.text()).unwrap_or(&parts.every);
        Ok((read_plain(key, source)?, read(value, need, source)?))
    };
    value
        .members()
        .map(member)
        .collect::<Result<_, _>>()
        .map(Val::obj)
}

fn read_array(value: Json<'_>, parts: &Parts, source: &Bytes) -> Result<Val, String> {
    let items = Vec::from_iter(value.items());
    let count = items.len() as i64;
    let mut values = Vec::new();
    for (index, item) in (0..).zip(items) {
        let from_start = parts.items.get(&index);
        let from_end = parts.items.get(&(index - count));
        let need = match (from_start, from_end) {
            (None, None) => &parts.every,
            (Some(need), None) | (None, Some(need)) => need,
            (Some(_), Some(_)) => &Need::Whole,
        };
        values.push(read(item, need, source)?);
    }
    Ok(values.into_iter().collect())
}

/// A string without escapes shares the memory of `source`.
fn read_plain(value: Json<'_>, source: &Bytes) -> Result<Val, String> {
    match value.as_str() {
        Some(Cow::Borrowed(text)) => Ok(Val::utf8_str(source.slice_ref(text.as_bytes()))),
        Some(Cow::Owned(text)) => Ok(text.into()),
        None => jaq_json::read::parse_single(value.bytes()).map_err(|error| error.to_string()),
    }
}

fn read_whole(whole: Json<'_>, source: &Bytes) -> Result<Val, String> {
    // The keys and values of all open containers, and where those of each container start.
    let mut parts = Vec::new();
    let mut starts = Vec::new();
    for (_, piece) in json::pieces(whole) {
        let value = match piece {
            b"," | b":" => continue,
            b"[" | b"{" if starts.len() == MAX_DEPTH => {
                return Err(format!(
                    "the input is nested more than {MAX_DEPTH} levels deep"
                ));
            }
            b"[" | b"{" => {
                starts.push(parts.len());
                continue;
            }
            b"]" => parts.drain(starts.pop().unwrap_or(0)..).collect(),
            b"}" => object(parts.drain(starts.pop().unwrap_or(0)..)),
            _ => read_plain(Json::checked(piece), source)?,
        };
        parts.push(value);
    }
    Ok(parts.pop().unwrap_or_default())
}

fn object(mut keys_and_values: impl ExactSizeIterator<Item = Val>) -> Val {
    let mut members = Map::with_capacity_and_hasher(keys_and_values.len() / 2, Default::default());
    members.extend(std::iter::from_fn(|| {
        keys_and_values.next().zip(keys_and_values.next())
    }));
    Val::obj(members)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_jaqs_reader() {
        for text in [
            r#" {"a": [1, [], {}, [[-2.50e3]], {"": null}], "b\n": "", "a": {"é": "\u00e9\""}} "#,
            "true",
            "[]",
        ] {
            let theirs = jaq_json::read::parse_single(text.as_bytes()).unwrap();
            assert_eq!(
                parse(&text.into(), &Need::Whole).unwrap().to_string(),
                theirs.to_string()
            );
        }
    }

    #[test]
    fn half_an_emoji_and_stray_bytes_are_replaced() {
        let parsed = parse(
            &Bytes::from_static(b"[\"cut \\ud83d\", \"\xff\"]"),
            &Need::Whole,
        )
        .unwrap();
        assert_eq!(parsed.to_string(), "[\"cut \u{fffd}\",\"\u{fffd}\"]");
    }
}
