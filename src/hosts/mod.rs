//! What each client gives its model of a server's tools and results, and what that costs in tokens.
//! A client is a [`Profile`]: data, over the transformations in here.

mod comparison;
mod costs;
mod delivery;
mod keywords;
mod limits;
mod loss;
mod names;
mod offer;
pub mod profile;
mod schema;
mod shrinking;
mod steps;
#[cfg(test)]
mod tests;
pub mod tokens;
mod types;
mod unions;
mod units;

pub use self::comparison::Comparison;
pub use self::costs::Costs;
pub use self::delivery::{Called, Delivery};
pub use self::loss::{Grouped, Harm, Loss, grouped};
pub use self::offer::{Fate, Offer, Served};
pub use self::profile::Profile;

macro_rules! built_in {
    ($($id:literal),* $(,)?) => {
        [$(($id, include_str!(concat!("../../assets/clients/", $id, ".toml")))),*]
    };
}

/// Each profile's id and its TOML, the measured ones first.
pub const BUILT_IN: [(&str, &str); 14] = built_in![
    "claude-code",
    "codex",
    "gemini-cli",
    "copilot-cli",
    "claude-api",
    "openai-api",
    "gemini-api",
    "bedrock",
    "vscode",
    "cursor",
    "claude-api-strict",
    "openai-api-strict",
    "claude-directory",
    "chatgpt-directory",
];
