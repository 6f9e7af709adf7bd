//! The options of `listen`.

use clap::Args;

use crate::protocol::events::Delivery;

#[derive(Debug, Args)]
pub struct Listening {
    /// Resources to subscribe to or, with --event, its arguments as call takes them
    #[arg(id = "subjects", value_name = "URI | ARG")]
    pub words: Vec<String>,
    /// Print the occurrences of this event instead
    #[arg(long, value_name = "NAME")]
    pub event: Option<String>,
    /// How they are to come [default: the first of these that the event offers]
    #[arg(long, value_name = "HOW", requires = "event")]
    pub delivery: Option<Delivery>,
    /// Begin after this cursor, and not from now
    #[arg(long, requires = "event")]
    pub cursor: Option<String>,
    /// End after this many occurrences
    #[arg(long, value_name = "N", requires = "event", value_parser = clap::value_parser!(u64).range(1..))]
    pub count: Option<u64>,
    /// All arguments at once: JSON, @FILE, or - for stdin
    #[arg(long = "args", value_name = "JSON", requires = "event")]
    pub whole: Option<String>,
    /// Send arguments that break the schema, or ask for a delivery that is not offered
    #[arg(long, requires = "event")]
    pub force: bool,
}
