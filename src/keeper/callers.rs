//! Who is connected, and the way to each of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytes::Bytes;
use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::json::JsonBuf;
use crate::protocol::Id;
use crate::transport::packet::{Packet, Tag};

/// How many bytes may wait for a caller before it counts as behind, and before it is dropped.
const BEHIND: usize = 8 << 20;
const TOO_FAR_BEHIND: usize = 512 << 20;

pub type CallerId = u64;

pub struct Caller {
    packets: mpsc::UnboundedSender<Packet>,
    unread: Arc<AtomicUsize>,
    is_screen: bool,
    /// For a screen that has shaken hands, the id from which it is shown the others' requests.
    pub(super) sees_from: Option<i64>,
    /// For each of its open requests, the id under which the server has it.
    pub(super) open: HashMap<Id, Id>,
    /// The resources that it has subscribed to, in the legacy era.
    pub(super) subscriptions: BTreeSet<String>,
}

/// What is to be written to a caller. It ends when the caller has left.
pub struct Inbox {
    packets: mpsc::UnboundedReceiver<Packet>,
    unread: Arc<AtomicUsize>,
}

impl Caller {
    pub fn new(is_screen: bool) -> (Self, Inbox) {
        let (sender, packets) = mpsc::unbounded_channel();
        let unread = Arc::new(AtomicUsize::new(0));
        let caller = Self {
            packets: sender,
            unread: unread.clone(),
            is_screen,
            sees_from: None,
            open: HashMap::new(),
            subscriptions: BTreeSet::new(),
        };
        (caller, Inbox { packets, unread })
    }

    pub(super) fn tell(&self, packet: Packet) {
        self.unread.fetch_add(weight(&packet), Relaxed);
        // A caller that has gone is about to be removed.
        let _ = self.packets.send(packet);
    }
}

impl Inbox {
    pub async fn next(&mut self) -> Option<Packet> {
        let packet = self.packets.recv().await?;
        self.unread.fetch_sub(weight(&packet), Relaxed);
        Some(packet)
    }

    pub fn is_empty(&self) -> bool {
        self.packets.is_empty()
    }
}

fn weight(packet: &Packet) -> usize {
    packet.body().len() + size_of::<Packet>()
}

pub(super) struct Callers {
    all: BTreeMap<CallerId, Caller>,
    /// The one that is shaking hands for all.
    pub founder: Option<CallerId>,
    last_leave: Instant,
}

impl Callers {
    pub fn new() -> Self {
        Self {
            all: BTreeMap::new(),
            founder: None,
            last_leave: Instant::now(),
        }
    }

    pub fn add(&mut self, id: CallerId, caller: Caller) {
        self.all.insert(id, caller);
    }

    pub fn remove(&mut self, id: CallerId) -> Option<Caller> {
        self.last_leave = Instant::now();
        self.founder.take_if(|founder| *founder == id);
        self.all.remove(&id)
    }

    pub fn get_mut(&mut self, id: CallerId) -> Option<&mut Caller> {
        self.all.get_mut(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (CallerId, &Caller)> {
        self.all.iter().map(|(id, caller)| (*id, caller))
    }

    /// Since when nobody has been connected.
    pub fn absent_since(&self) -> Option<Instant> {
        self.all.is_empty().then_some(self.last_leave)
    }

    pub fn is_screen(&self, id: CallerId) -> bool {
        self.all.get(&id).is_some_and(|caller| caller.is_screen)
    }

    pub fn any_is_behind(&self) -> bool {
        self.all
            .values()
            .any(|caller| !caller.packets.is_closed() && caller.unread.load(Relaxed) > BEHIND)
    }

    pub fn too_far_behind(&self) -> Vec<CallerId> {
        let behind = self
            .iter()
            .filter(|(_, caller)| caller.unread.load(Relaxed) > TOO_FAR_BEHIND);
        behind.map(|(id, _)| id).collect()
    }

    /// Every resource that some caller has subscribed to.
    pub fn subscriptions(&self) -> BTreeSet<String> {
        self.all
            .values()
            .flat_map(|caller| &caller.subscriptions)
            .cloned()
            .collect()
    }

    pub fn tell(&self, id: CallerId, packet: Packet) {
        if let Some(caller) = self.all.get(&id) {
            caller.tell(packet);
        }
    }

    pub fn send(&self, id: CallerId, frame: &JsonBuf) {
        self.tell(id, Packet::frame(frame.bytes().clone()));
    }

    pub fn tell_all(&self, packet: &Packet) {
        for caller in self.all.values() {
            caller.tell(packet.clone());
        }
    }

    pub fn tell_screens(&self, packet: &Packet) {
        for caller in self.all.values().filter(|caller| caller.is_screen) {
            caller.tell(packet.clone());
        }
    }

    /// A screen connects anew for each start of the server, so one that waits for this start is
    /// not told.
    pub fn announce_restart(&mut self) {
        for caller in self.all.values_mut() {
            if caller.sees_from.take().is_some() {
                caller.tell(Packet::bare(Tag::Restarting));
            }
        }
    }

    /// Shows the screens a frame of another caller's. `request` is the id by which the server knows
    /// what the frame belongs to, since an answer means nothing without its request.
    pub fn show(&self, owner: CallerId, request: &Id, tag: Tag, frame: &Bytes) {
        let Id::Number(request) = *request else {
            return;
        };
        for (id, caller) in self.iter() {
            if id != owner && caller.sees_from.is_some_and(|first| first <= request) {
                caller.tell(Packet::new(tag, frame.clone()));
            }
        }
    }
}
