//! Turning text and JSON into something to look at, for both front ends: colours, Markdown, source,
//! differences.

mod description;
mod layout_cost;
mod markdown;
mod styled;
mod tables;
mod theme;

pub use description::description;
pub use markdown::{markdown, may_be_markdown, prose};
pub use styled::{ansi, difference, marked_line, source};
pub use tables::tables;
pub use theme::{Theme, theme};

use crate::json::{self, Json, Kind, Token};
use crate::text;

/// Indented JSON for a terminal, with ANSI colours if they are wanted. It stays valid JSON, and
/// inert.
pub fn json_for_terminal(json: Json<'_>, coloured: bool) -> String {
    let mut shown = String::with_capacity(json.bytes().len() * 2);
    json::tokens(json, |token, piece| {
        let colour = if coloured { colour_of(token) } else { None };
        if let Some(colour) = colour {
            shown.push_str(colour);
        }
        for c in String::from_utf8_lossy(piece).chars() {
            if token != Token::Space && text::is_hidden(c) {
                shown.push_str(&format!("\\u{:04x}", u32::from(c)))
            } else {
                shown.push(c)
            }
        }
        if colour.is_some() {
            shown.push_str("\x1b[0m");
        }
    });
    shown
}

fn colour_of(token: Token) -> Option<&'static str> {
    match token {
        Token::Key => Some("\x1b[34m"),
        Token::Value(Kind::String) => Some("\x1b[32m"),
        Token::Value(Kind::Number) => Some("\x1b[33m"),
        Token::Value(_) => Some("\x1b[35m"),
        Token::Punctuation | Token::Space => None,
    }
}

/// Whether the user has asked for no colour.
pub fn no_colour() -> bool {
    std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
}
