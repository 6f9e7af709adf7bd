//! What the parts of the screen ask for, and what comes back. All of it is plain data.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;

use super::keys::Action;
use super::layout::Pane;
use super::viewpoint::Appraisal;
use super::widgets::viewer::{Block, Link, Preparation, Rows, Source};
use crate::bulk::{fuzz, load};
use crate::check::advice::Advice;
use crate::client::{Call, CallId, Command, Manner};
use crate::config::Timeouts;
use crate::config::{Definition, Found, Server};
use crate::form::{Edit, Path};
use crate::hosts::{Called, Comparison, Profile, Served};
use crate::json::{Arrangement, JsonBuf, Table};
use crate::protocol::{Item, ItemKey, ListKind};
use crate::store::FileError;
use crate::store::history::PastCall;
use crate::store::layout::Layout;
use crate::store::saved_calls::{self, SavedCall};
use crate::text::FileLine;
use crate::traffic::{Entry, Seq};
use crate::transport::Target;
use crate::workbench::flow::{Answered, Made, Plan, Trial};
use crate::workbench::{Instruction, ItemRef, QuestionId, Report, Sending, ServerId};

/// An overlay's identity, for as long as it is open or waiting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct OverlayId(pub u64);

/// Tells the reply to a viewer's latest request from those to its earlier ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ticket(u64);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FormAt {
    Item(ItemRef),
    Overlay(OverlayId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ViewerAt {
    Result(CallId),
    /// What the server printed during the shown call.
    Output,
    /// The shape of a tool's output, before its first result.
    Shape,
    Frame,
    Overlay(OverlayId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldAt {
    pub form: FormAt,
    pub path: Path,
}

/// What a pane or an overlay asks of the application.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    /// Shown in the footer for a while.
    Say(String),
    Warn(String),
    /// Does what an action's key does, in the pane where that key works.
    Perform(Action),
    Copy(Bytes),
    /// Closes the overlays, and goes where a link leads.
    Follow(Link),
    EditField(FormAt, Edit),
    /// These two act on the viewer that is in view when they are carried out.
    Search {
        text: String,
        is_final: bool,
    },
    FilterWithJq(String),
    FilterLog(String),
    /// Writes what the log shows now as a recording.
    Export {
        path: PathBuf,
        replaces: bool,
    },
    /// What the form for a new server held when it was sent.
    EnteredServer(JsonBuf),
    Show(Show),
    Open(Opening),
    Work(Work),
    Start(Job),
}

/// A change of what the panes show.
#[derive(Clone, Debug, PartialEq)]
pub enum Show {
    Server(ServerId),
    Pane(Pane),
    List(ListKind),
    /// Narrows the active list.
    Filter(String),
    /// Selects an item. The focus stays in the same pane.
    Item(ItemRef),
    /// Selects an item, and goes to its form or else reads it.
    OpenItem(ItemRef),
    /// Goes to an item's form, with these arguments in it.
    Arguments(ItemRef, JsonBuf),
    Meta(ItemRef, JsonBuf),
    Run(ItemRef, CallId),
    /// Goes to an entry of the log, or with None to its end.
    Entry(Option<Seq>),
}

/// An overlay that no key opens directly.
#[derive(Clone, Debug, PartialEq)]
pub enum Opening {
    Page(String, Source),
    Confirm {
        title: String,
        text: Source,
        yes: Box<Message>,
    },
    /// The page of a load or of fuzzing, which starts it.
    Bulk(Box<BulkTask>),
    /// The choices of the field that has the focus.
    Choices,
    /// A prompt for the key of a new entry, in the map that has the focus.
    NewKey,
    /// The composer, on a copy of this request.
    Composer(ServerId, Seq),
    /// The way from a recorded call to its real server.
    RecordedServer(ServerId, Item, JsonBuf),
}

/// A change to the workbench.
#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    /// Connects, with the options of the command line applied, and logs these warnings.
    Connect(Server, Vec<String>),
    /// Connects to a server that the options of the command line do not apply to.
    ConnectAsIs(Server),
    Reconnect(ServerId, Target, Manner),
    /// Connects as recorded, and goes to an item's form with these arguments in it.
    ConnectAndEdit(Server, Item, JsonBuf),
    /// Goes to the form of the item with this id, with these arguments in it.
    Edit(ServerId, ListKind, String, JsonBuf),
    /// Selects the item with this id, listed or not.
    Select(ServerId, ListKind, String),
    Send(Sending),
    RunSaved(ServerId, Plan),
    /// The calls up to this one are not chosen for the next flow unasked.
    NoteFlowSaved(ServerId, CallId),
    /// None unpins them.
    PinSaved(ServerId, Option<Plan>),
    /// Does this work, now that the user has agreed to call these destructive tools.
    Agreed(ServerId, Vec<ItemKey>, Box<Work>),
    /// Sends a request that belongs to no item.
    Ask(ServerId, Call),
    Command(ServerId, Command),
    Examine(ServerId),
    ToggleSubscription(Sending),
    TogglePin(ItemRef),
    ClearHistory(ServerId),
    /// None cancels the question.
    Answer(QuestionId, Option<JsonBuf>),
    /// The address at which a browser elsewhere has ended a login.
    Redirect(ServerId, String),
}

/// What the application asks of the loop.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Instruct(Instruction),
    Start(Job),
    /// Makes a viewer's blocks on another thread.
    Prepare(ViewerAt, Ticket, Preparation),
    /// Runs a jq filter in place of any that is still running.
    Filter {
        viewer: ViewerAt,
        ticket: Ticket,
        code: String,
        input: Bytes,
    },
    StopFilter,
    /// Starts many calls, whose news comes to an overlay.
    Bulk(OverlayId, Box<BulkTask>),
    StopBulk(OverlayId),
    /// Holds a result to the call that is about to be saved, and keeps it as any snapshot.
    Try(OverlayId, Box<SavedCall>, Answered),
    /// Has the user edit a form's text in their editor.
    Edit(FormAt, String),
    /// Opens a source file in their editor.
    OpenFile(FileLine),
    Copy(Bytes),
    /// Asks the terminal how it draws images.
    QueryGraphics,
    Quit,
}

/// Work that may block, on a file or its lock, and so is done on another thread.
#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    /// Also adds the server to the recent targets, where that is harmless.
    LoadHistory(ServerId, Server),
    AddToHistory(Server, PastCall),
    ClearHistory(Server),
    LoadSavedCalls(OverlayId),
    /// With the server's facts, for a file that names none yet.
    SaveCall(SavedCall, JsonBuf),
    SaveFlow(Vec<Made>, JsonBuf),
    EditSavedCalls(OverlayId, saved_calls::Edit),
    FindServers(OverlayId),
    SaveServer {
        asker: OverlayId,
        name: String,
        target: Target,
        replaces: bool,
    },
    Forget(OverlayId, Kept),
    /// With the client to compare alone, if one is chosen.
    Review(OverlayId, Vec<Item>, Option<Served>, Option<Arc<Profile>>),
    LoadProfiles,
    Appraise(Arc<Profile>, Served),
    /// Counts the tokens that a client's model gets of a result.
    Count(CallId, Arc<Profile>, Called),
    Write {
        path: PathBuf,
        contents: Contents,
        replaces: bool,
    },
    ReadField {
        field: FieldAt,
        path: PathBuf,
        as_base64: bool,
    },
    OpenUrl(String),
    /// Sorts and filters a large table.
    Arrange(ViewerAt, Arc<Table>, Arrangement),
    SaveLayout(Layout),
}

/// Many calls of an item, on connections of their own.
#[derive(Clone, Debug, PartialEq)]
pub struct BulkTask {
    pub subject: BulkSubject,
    pub kind: BulkKind,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BulkSubject {
    pub server: ServerId,
    pub target: Target,
    pub manner: Manner,
    pub timeouts: Timeouts,
    pub item: Item,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BulkKind {
    Load(load::Plan, Call),
    Fuzz(fuzz::Plan),
}

/// How such a task stands.
#[derive(Debug)]
pub enum BulkNews {
    Load(load::Report),
    Fuzz(fuzz::Report),
    /// With the reason, unless it has run to its end.
    Ended(Option<String>),
}

/// A server that mcp-tui itself keeps.
#[derive(Clone, Debug, PartialEq)]
pub enum Kept {
    Saved(Definition),
    /// By its facts.
    Recent(JsonBuf),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Contents {
    Bytes(Bytes),
    /// As JSON if the file's name says so, and else as CSV.
    Rows(Rows),
    Recording(Vec<Entry>),
}

/// What comes back from outside.
pub enum Reply {
    Report(Report),
    Message(Message),
    Prepared(ViewerAt, Ticket, Vec<Block>),
    /// A later preparation has taken this one's turn.
    Skipped(ViewerAt, Ticket),
    /// A filter's outputs, one to a line. None if it was stopped.
    Filtered(ViewerAt, Ticket, Option<Result<Bytes, String>>),
    Arranged(ViewerAt, Rows),
    Edited(FormAt, Result<String, String>),
    /// The editor that a file was opened in has ended.
    FileClosed(Result<(), String>),
    FileRead(FieldAt, String),
    History(ServerId, Result<Vec<PastCall>, FileError>),
    /// With what is wrong with any others.
    Profiles(Vec<Arc<Profile>>, Vec<FileError>),
    Appraised(Appraisal),
    /// With the id of the client.
    Counted(CallId, String, usize),
    For(OverlayId, Loaded),
}

/// The outcome of a job that an overlay has asked for.
#[derive(Debug)]
pub enum Loaded {
    SavedCalls(Vec<SavedCall>),
    Tried(Box<Trial>),
    /// Those of the config files, and the facts of the recent targets.
    Servers {
        sessions: Vec<Server>,
        found: Found,
        recent: Vec<JsonBuf>,
    },
    Bulk(Box<BulkNews>),
    ServerSaved,
    Forgotten(Kept),
    /// Advice, and what clients make of the tools.
    Review(Vec<Advice>, Option<Comparison>),
    Failed(String),
}

/// Where panes and overlays leave their messages and effects.
#[derive(Default)]
pub struct Outbox {
    pub messages: VecDeque<Message>,
    pub effects: Vec<Effect>,
    tickets: u64,
}

impl Outbox {
    pub fn send(&mut self, message: Message) {
        self.messages.push_back(message);
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.send(Message::Say(text.into()));
    }

    pub fn warn(&mut self, text: impl ToString) {
        self.send(Message::Warn(text.to_string()));
    }

    pub fn show(&mut self, show: Show) {
        self.send(Message::Show(show));
    }

    pub fn open(&mut self, opening: Opening) {
        self.send(Message::Open(opening));
    }

    pub fn work(&mut self, work: Work) {
        self.send(Message::Work(work));
    }

    pub fn start(&mut self, job: Job) {
        self.effects.push(Effect::Start(job));
    }

    pub fn ticket(&mut self) -> Ticket {
        self.tickets += 1;
        Ticket(self.tickets)
    }
}
