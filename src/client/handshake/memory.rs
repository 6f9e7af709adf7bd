//! Whether a server is to be spared the era probe.

use parking_lot::Mutex;

use crate::client::context::Context;
use crate::store::probes::{self, Harm};
use crate::traffic::Happening;

#[derive(Default)]
pub struct ProbeMemory(Mutex<State>);

#[derive(Default)]
struct State {
    has_started: bool,
    /// What the probe has done on this very connection, if that costs time at each start.
    seen: Option<Harm>,
}

impl ProbeMemory {
    pub fn has_killed(&self) -> bool {
        self.0.lock().seen == Some(Harm::Killed)
    }

    /// Has the next start probe, whatever is known.
    pub fn forget(&self) {
        *self.0.lock() = State {
            has_started: true,
            seen: None,
        };
    }
}

/// Whether to open with `initialize`. Only the first start goes by what earlier runs have found.
pub(super) fn spares_probe(context: &Context) -> bool {
    let mut state = context.probes.0.lock();
    let is_first = !std::mem::replace(&mut state.has_started, true);
    let mut harm = state.seen;
    if is_first && context.options.recalls_probes {
        let stored = probes::recall(&context.options.folders, &context.target.identity());
        harm = stored.unwrap_or_default();
    }
    let Some(harm) = harm else { return false };
    let note = format!(
        "no era probe is sent, since the last one {}; a restart by hand or --protocol modern \
         sends it",
        in_words(harm)
    );
    context.note(Happening::Note, &note);
    true
}

/// Keeps what the probe has done, or that it has done no harm.
pub(super) fn keep(context: &Context, harm: Option<Harm>) {
    context.probes.0.lock().seen = harm.filter(|harm| *harm != Harm::Flooded);
    let kept = probes::remember(&context.options.folders, &context.target.identity(), harm);
    let Some(harm) = harm else { return };
    let sequel = match kept {
        Ok(()) => "so it is left out for a day".to_owned(),
        Err(error) => format!("which is not remembered: {error}"),
    };
    let note = format!("the era probe {}, {sequel}", in_words(harm));
    context.note(Happening::Note, &note);
}

fn in_words(harm: Harm) -> &'static str {
    match harm {
        Harm::Killed => "ended the server",
        Harm::Unanswered => "went unanswered",
        Harm::Flooded => "drew a flood of warnings",
    }
}
