//! Measuring and cutting text as a client's own language does.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
pub enum Unit {
    /// What JavaScript calls a string's length.
    #[default]
    #[serde(rename = "utf-16")]
    Utf16,
    #[serde(rename = "bytes")]
    Bytes,
}

impl Unit {
    pub fn of(self, character: char) -> usize {
        match self {
            Self::Utf16 => character.len_utf16(),
            Self::Bytes => character.len_utf8(),
        }
    }

    pub fn length(self, text: &str) -> usize {
        if self == Self::Bytes || text.is_ascii() {
            return text.len();
        }
        text.encode_utf16().count()
    }

    /// The whole characters within the first `length` units.
    pub fn head(self, text: &str, length: usize) -> &str {
        &text[..self.bytes_within(text.chars(), length)]
    }

    pub fn tail(self, text: &str, length: usize) -> &str {
        &text[text.len() - self.bytes_within(text.chars().rev(), length)..]
    }

    fn bytes_within(self, characters: impl Iterator<Item = char>, length: usize) -> usize {
        let mut units = 0;
        let within = characters.take_while(|&character| {
            units += self.of(character);
            units <= length
        });
        within.map(char::len_utf8).sum()
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Utf16 => "characters",
            Self::Bytes => "bytes",
        }
    }
}
