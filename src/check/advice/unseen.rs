//! Characters that a model reads and a person does not see, or sees in another order.

use crate::json::Json;
use crate::text;

const BLACK_FLAG: char = '\u{1f3f4}';

/// The first name or string in a definition that has any.
pub(super) fn in_definition(definition: Json<'_>) -> Option<String> {
    if definition.bytes().is_ascii() && !definition.mentions("\\u") {
        return None;
    }
    let mut first = None;
    definition.walk(&mut |key, value| {
        let mut strings = [key, value].into_iter().chain(value.items());
        if first.is_none()
            && let Some(found) = strings.find_map(|string| in_text(&string.as_str()?))
        {
            first = Some(format!("{} has {found}", spelled(key.text().chars())));
        }
    });
    first
}

pub(super) fn in_text(text: &str) -> Option<String> {
    let characters: Vec<char> = text.chars().collect();
    let mut places = (0..characters.len()).filter(|&at| is_unseen(&characters, at));
    let first = places.next()?;
    // No text around it is quoted, since a secret that is cut short could not be masked.
    Some(format!(
        "{} that a model reads and a person does not see, first U+{:04X} at character {}",
        text::count(1 + places.count(), "character"),
        u32::from(characters[first]),
        first + 1
    ))
}

fn is_unseen(characters: &[char], at: usize) -> bool {
    let before = &characters[..at];
    match characters[at] {
        // Emoji, Persian and the scripts of India need these between their own characters.
        '\u{200c}' | '\u{200d}' => before.last().is_none_or(char::is_ascii),
        // A few of these after a black flag make the flag of a region.
        character if is_tag(character) => {
            let base = before.iter().rev().take(7).find(|&&other| !is_tag(other));
            base != Some(&BLACK_FLAG)
        }
        character => has_no_glyph(character),
    }
}

fn is_tag(character: char) -> bool {
    ('\u{e0000}'..='\u{e007f}').contains(&character)
}

fn has_no_glyph(character: char) -> bool {
    let is_invisible = matches!(
        character,
        '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}'
            | '\u{3164}' | '\u{e0000}'..='\u{e01ef}'
    );
    is_invisible || (text::is_hidden(character) && !character.is_whitespace())
}

fn spelled(characters: impl Iterator<Item = char>) -> String {
    let spell = |character: char| match character {
        _ if has_no_glyph(character) => format!("<U+{:04X}>", u32::from(character)),
        _ => character.into(),
    };
    characters.map(spell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_text_is_found_and_the_joiners_of_real_scripts_are_not() {
        for hidden in [
            "a\u{200b}b",
            "pay \u{202e}evil",
            "a\u{200d}b",
            "hi\u{e0069}\u{e0067}",
            "\x1b[8m",
        ] {
            assert!(in_text(hidden).is_some(), "{hidden:?}");
        }
        let scotland = "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";
        for plain in [
            "two\r\n\tlines",
            "👩\u{200d}💻 ❤\u{fe0f}",
            "می\u{200c}خواهم",
            "汉字",
            scotland,
        ] {
            assert_eq!(in_text(plain), None, "{plain:?}");
        }
    }

    #[test]
    fn a_definition_is_searched_in_its_keys_strings_and_lists() {
        let found = in_definition(Json::checked(
            br#"{"inputSchema":{"enum":["ok","a\u200bb"]}}"#,
        ));
        assert_eq!(
            found.unwrap(),
            "enum has 1 character that a model reads and a person does not see, first U+200B at character 2"
        );
    }
}
