//! Loading every page of a list.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::session::Session;
use super::skills::Skills;
use super::{CallError, Event, Listing, Stop};
use crate::json::{Json, JsonBuf, Kind, Object};
use crate::protocol::{Item, ListKind, headers};

const MAX_PAGES: usize = 10_000;
const PROMPT_RELOADS: usize = 5;
const RELOAD_PAUSE: Duration = Duration::from_millis(250);

/// The pages of a list, as they arrive.
#[derive(Clone, Default)]
pub struct Pages {
    items: Vec<Item>,
    first: JsonBuf,
    count: usize,
}

impl Pages {
    /// Adds a page, and returns the cursor of the next.
    pub fn add(&mut self, kind: ListKind, page: &JsonBuf) -> Result<Option<JsonBuf>, CallError> {
        let [entries, cursor] = page.view().pick([kind.field(), "nextCursor"]);
        if entries.kind() != Kind::Array {
            return Err(Stop::NoItems(kind).into());
        }
        self.items.extend(Item::of_page(kind, page, entries));
        self.count += 1;
        if self.count == 1 {
            self.first = page.clone();
        }
        Ok(cursor.present().map(|cursor| cursor.to_buf()))
    }

    pub fn finish(mut self, warning: Option<String>) -> Listing {
        Item::mark_repeats(&mut self.items);
        Listing {
            items: self.items.into(),
            first_page: self.first,
            pages: self.count,
            warning,
            has_failed: false,
        }
    }
}

impl Session {
    /// Loads the list whenever it has gone stale. Changes that come meanwhile cost one more load,
    /// not one each.
    pub async fn keep_listing(self: Arc<Self>, kind: ListKind) {
        let mut last = Instant::now();
        let mut in_a_row = 0;
        loop {
            self.peer.stale[kind].notified().await;
            // A server that announces a change whenever it is listed must not keep both sides
            // spinning.
            in_a_row = if last.elapsed() < 2 * RELOAD_PAUSE {
                in_a_row + 1
            } else {
                0
            };
            if in_a_row > PROMPT_RELOADS {
                tokio::time::sleep(RELOAD_PAUSE).await;
            }
            last = Instant::now();
            self.context
                .emit(Event::Listed(kind, self.list(kind).await));
        }
    }

    pub async fn list(&self, kind: ListKind) -> Result<Listing, CallError> {
        let listing = self.pages(kind, kind.method(), Json::default()).await?;
        self.listed.lock()[kind] = Some(listing.items.clone());
        if kind == ListKind::Skills {
            let mut skills = self.skills.lock();
            *skills = Skills::default();
            for skill in listing.items.iter() {
                skills.entries.hold(skill.json.clone());
            }
        }
        Ok(listing)
    }

    /// Every page of the items that a request with these params gives.
    pub async fn pages(
        &self,
        kind: ListKind,
        method: &str,
        first: Json<'_>,
    ) -> Result<Listing, CallError> {
        let mut pages = Pages::default();
        let mut params = first.to_buf();
        let mut cursors = HashSet::new();
        let mut has_failed = false;
        let problem = loop {
            match self
                .request(method, params.view(), None)
                .await
                .and_then(|page| pages.add(kind, &page))
            {
                Ok(None) => break None,
                Ok(Some(cursor)) if !cursors.insert(cursor.clone()) => {
                    break Some(format!("the cursor {cursor} came a second time"));
                }
                Ok(Some(_)) if pages.count == MAX_PAGES => {
                    break Some(format!("it has over {MAX_PAGES} pages"));
                }
                Ok(Some(cursor)) => {
                    params = Object::copy(first, &[]).with("cursor", cursor).finish()
                }
                Err(error @ CallError::Transport(_)) => return Err(error),
                Err(error) if pages.count == 0 => return Err(error),
                Err(error) => {
                    has_failed = true;
                    break Some(format!("page {} failed with {error}", pages.count + 1));
                }
            }
        };
        let warning =
            problem.map(|problem| format!("the list of {kind} may be incomplete: {problem}"));
        if let Some(warning) = &warning {
            self.context.warn(warning.clone());
        }
        if matches!(kind, ListKind::Tools | ListKind::Events) && self.mirrors_headers() {
            disable_bad_mirrors(&mut pages.items);
        }
        Ok(Listing {
            has_failed,
            ..pages.finish(warning)
        })
    }
}

/// Over modern HTTP, a tool that names a header in a way that is not allowed cannot be called.
fn disable_bad_mirrors(tools: &mut [Item]) {
    for tool in tools {
        if let Err(reason) = headers::mirrors(tool.json.get("inputSchema")) {
            tool.fault = Some(reason);
            tool.disabled = true;
        }
    }
}
