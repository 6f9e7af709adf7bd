//! The id of a request, or a progress token.

use std::fmt;

use crate::json::{Json, Kind};

/// From here on, a number with a fraction or an exponent may have been rounded.
const EXACT_FLOATS: f64 = (1_u64 << 53) as f64;

/// An id in one spelling, so that `"\u0041"` meets `"A"` and `1.0` meets `1`, but `"1"` does not.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    Number(i64),
    Text(String),
    /// Any other value, as it was written.
    Other(String),
}

impl Id {
    pub fn of(json: Json<'_>) -> Self {
        if json.kind() == Kind::String {
            return Self::Text(json.text().into_owned());
        }
        if let Ok(Ok(number)) = str::from_utf8(json.bytes()).map(str::parse) {
            return Self::Number(number);
        }
        match json.as_f64() {
            Some(number) if number.fract() == 0.0 && number.abs() < EXACT_FLOATS => {
                Self::Number(number as i64)
            }
            _ => Self::Other(json.text().into_owned()),
        }
    }

    /// The same digits as the other type: `"7"` for 7, and 7 for `"7"`.
    pub fn retyped(&self) -> Option<Self> {
        match self {
            Self::Number(number) => Some(Self::Text(number.to_string())),
            Self::Text(text) => text.parse().ok().map(Self::Number),
            Self::Other(_) => None,
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Text(text) => write!(f, "\"{text}\""),
            Self::Other(written) => f.write_str(written),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_id_meet_and_different_ids_do_not() {
        let id = |text: &str| Id::of(Json::checked(text.as_bytes()));
        assert_eq!(id("1.0"), id("1"));
        assert_eq!(id(r#""\u0041""#), id(r#""A""#));
        assert_ne!(id("1"), id(r#""1""#));
        assert_ne!(id("18446744073709551614"), id("18446744073709551615"));
    }
}
