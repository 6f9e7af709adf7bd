//! The client through whose eyes the screen shows a server, and the token figures. All of it is
//! worked out on another thread, and only once it is to be shown.

use std::collections::HashMap;
use std::sync::Arc;

use super::message::{Job, Outbox};
use crate::client::CallId;
use crate::hosts::{Called, Costs, Fate, Offer, Profile, Served};
use crate::protocol::{Item, ItemKey, ListKind};
use crate::workbench::{Run, ServerState};

/// A smaller result is not worth loading the tokenizer for, unless a client is chosen.
const WORTH_COUNTING: usize = 2 << 10;

#[derive(Default)]
pub struct Viewpoint {
    /// None for the server's own view.
    pub client: Option<Arc<Profile>>,
    /// None until they have been loaded.
    profiles: Option<Vec<Arc<Profile>>>,
    /// The presses of the key that came while they were being loaded.
    waiting_steps: usize,
    /// What the latest job was asked about.
    asked: Option<(Arc<Profile>, Served)>,
    appraisal: Option<Appraisal>,
    /// The run that was last counted for this client, and its tokens once they are known.
    counted: Option<(CallId, Option<usize>)>,
}

/// A client's offer, and what each tool in it costs.
#[derive(Debug)]
pub struct Appraisal {
    served: Served,
    offer: Offer,
    costs: Costs,
    places: HashMap<ItemKey, usize>,
}

impl Appraisal {
    pub fn of(profile: &Arc<Profile>, served: Served) -> Self {
        let offer = Offer::of(profile, &served);
        Self {
            places: served.tools.iter().map(Item::key).zip(0..).collect(),
            costs: Costs::of(&offer),
            served,
            offer,
        }
    }
}

impl Viewpoint {
    pub fn of(client: Option<Arc<Profile>>) -> Self {
        Self {
            client,
            ..Self::default()
        }
    }

    /// Goes on to the next client, and after the last to the server's own view.
    pub fn step(&mut self, out: &mut Outbox) {
        let Some(profiles) = &self.profiles else {
            self.waiting_steps += 1;
            return out.start(Job::LoadProfiles);
        };
        let current = self.client.as_ref().map(|client| &client.id);
        let place = profiles
            .iter()
            .position(|profile| Some(&profile.id) == current);
        self.client = profiles.get(place.map_or(0, |place| place + 1)).cloned();
        self.counted = None;
        out.say(match &self.client {
            Some(client) => format!("as {}: {}", client.label(), client.conditions),
            None => "as the server sends it".into(),
        });
    }

    pub fn take_profiles(&mut self, profiles: Vec<Arc<Profile>>, out: &mut Outbox) {
        self.profiles = Some(profiles);
        for _ in 0..std::mem::take(&mut self.waiting_steps) {
            self.step(out);
        }
    }

    fn profile(&self) -> Arc<Profile> {
        self.client.clone().unwrap_or_default()
    }

    /// Has a server's tools appraised, unless that has been asked for already.
    pub fn appraise(&mut self, server: &ServerState, out: &mut Outbox) {
        let Some(served) = server.served() else {
            self.asked = None;
            self.appraisal = None;
            return;
        };
        let profile = self.profile();
        if !self.has_asked(&profile, &served) {
            self.appraisal = None;
            self.asked = Some((profile.clone(), served.clone()));
            out.start(Job::Appraise(profile, served));
        }
    }

    fn has_asked(&self, profile: &Profile, served: &Served) -> bool {
        self.asked.as_ref().is_some_and(|(asked, of)| {
            asked.id == profile.id && Arc::ptr_eq(&of.tools, &served.tools)
        })
    }

    pub fn take_appraisal(&mut self, appraisal: Appraisal) {
        if self.has_asked(&appraisal.offer.profile, &appraisal.served) {
            self.appraisal = Some(appraisal);
        }
    }

    /// What becomes of a tool with the chosen client, once that is known.
    pub fn fate(&self, tool: &Item) -> Option<&Fate> {
        let appraisal = self.appraisal.as_ref()?;
        let is_current = appraisal.offer.profile.id == self.client.as_ref()?.id;
        let fate = appraisal
            .offer
            .fates
            .get(*appraisal.places.get(&tool.key())?);
        if is_current { fate } else { None }
    }

    pub fn cost(&self, tool: &Item) -> Option<usize> {
        let appraisal = self.appraisal.as_ref()?;
        let (_, tokens) = appraisal.costs.0.get(*appraisal.places.get(&tool.key())?)?;
        Some(*tokens)
    }

    /// Has a tool's result counted, unless that has been asked for already.
    pub fn count(&mut self, run: &Run, server: &ServerState, out: &mut Outbox) {
        let size = run.answer().map_or(0, |answer| answer.bytes().len());
        let is_wanted = self.client.is_some() || size >= WORTH_COUNTING;
        if is_wanted
            && self.counted.is_none_or(|(id, _)| id != run.id)
            && let Some(called) = called(run, server)
        {
            self.counted = Some((run.id, None));
            out.start(Job::Count(run.id, self.profile(), called));
        }
    }

    pub fn take_count(&mut self, id: CallId, client: &str, tokens: usize) {
        if self.counted == Some((id, None)) && self.profile().id == client {
            self.counted = Some((id, Some(tokens)));
        }
    }

    pub fn tokens(&self, run: &Run) -> Option<usize> {
        let (id, tokens) = self.counted?;
        if id == run.id { tokens } else { None }
    }
}

/// The run as a client meets it, if it is a tool's and has been answered.
pub fn called(run: &Run, server: &ServerState) -> Option<Called> {
    let tool = &run.sending.item;
    if tool.kind != ListKind::Tools {
        return None;
    }
    let outcome = match &run.ended.as_ref()?.outcome {
        Ok(result) => Ok(result.clone()),
        Err(error) => Err(error.rpc()?.clone()),
    };
    Some(server.served()?.called(tool, outcome))
}
