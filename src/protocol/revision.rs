//! The revisions of the protocol.

/// A revision, ordered by date.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
pub enum Revision {
    #[strum(serialize = "2024-11-05")]
    Nov2024,
    #[strum(serialize = "2025-03-26")]
    Mar2025,
    #[strum(serialize = "2025-06-18")]
    Jun2025,
    #[strum(serialize = "2025-11-25")]
    Nov2025,
    #[strum(serialize = "2026-07-28")]
    Jul2026,
}

impl<'de> serde::Deserialize<'de> for Revision {
    fn deserialize<D: serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let name = String::deserialize(source)?;
        name.parse()
            .map_err(|_| serde::de::Error::custom(format!("there is no revision {name}")))
    }
}

impl Revision {
    pub const NEWEST_LEGACY: Self = Self::Nov2025;
    pub const MODERN: Self = Self::Jul2026;

    /// Whether requests stand alone, with no `initialize` before them.
    pub fn is_modern(self) -> bool {
        self >= Self::MODERN
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The revision that a JSON string names.
    pub fn named(json: crate::json::Json<'_>) -> Option<Self> {
        json.as_str()?.parse().ok()
    }
}
