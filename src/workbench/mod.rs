//! What the user is working on, with no terminal in it.
//!
//! [`Connections`] does the talking: it carries out [`Instruction`]s and gives [`Report`]s, and it
//! owns the judge and the recorder. [`Workbench`] is the memory: it takes those reports in, and
//! leaves instructions and [`News`].

mod calls;
mod catalogue;
mod checker_thread;
mod connections;
mod deadline;
mod feed;
mod findings;
pub mod flow;
mod latencies;
mod output;
mod recordings;
mod reports;
mod runs;
mod server;
mod survey;
#[cfg(test)]
mod tests;
mod timeline;
mod values;

use std::collections::BTreeMap;
use std::time::Duration;

pub use self::catalogue::{Catalogue, Change};
pub use self::connections::{Connections, Instruction, Report};
pub use self::deadline::Deadline;
pub use self::feed::Feed;
pub use self::findings::{Findings, by_rule};
pub use self::latencies::Figures;
pub use self::output::{Output, is_output};
pub use self::recordings::Recordings;
pub use self::runs::{Ended, Expected, ItemRef, Run, Runs, Sending, Usage};
pub use self::server::ServerState;
pub use self::survey::{Standing, Survey};
pub use self::timeline::{Bar, Timeline};
pub use self::values::{Takes, Wanted};
use crate::check::Finding;
use crate::client::{
    Call, CallId, Command, Manner, Options, Outcome, Patience, Question, QuestionKind,
};
use crate::config::Server;
use crate::json::JsonBuf;
use crate::protocol::{Item, ListKind};
use crate::traffic::{ConnectionId, Log};
use crate::transport::Target;

pub const ONLY_RECORDED: &str = "this server is only recorded; edit a call to connect to it";
/// A server goes by the number of its connection.
pub type ServerId = ConnectionId;
pub type QuestionId = u64;

/// Added to a server's number, this is the number of the connection that examines it.
const EXAMINING: ConnectionId = 1 << 11;

/// The server that a connection leads to.
pub fn server_of(connection: ConnectionId) -> ServerId {
    if (EXAMINING..2 * EXAMINING).contains(&connection) {
        connection - EXAMINING
    } else {
        connection
    }
}

/// What has changed, for a front end that shows it.
#[derive(Debug, PartialEq)]
pub enum News {
    /// There is a further server, of our own or in a recording.
    Added(ServerId),
    StatusChanged {
        server: ServerId,
        is_first_connection: bool,
    },
    Listed(ServerId, ListKind),
    /// An item that no list has was used, so it has joined one.
    ItemAdded(ServerId, Item),
    /// A run has ended, or has been judged.
    RunChanged(CallId),
    /// A run is no longer kept.
    RunDropped(CallId),
    /// The outcome of a request that belongs to no item, such as a ping.
    Answered {
        server: ServerId,
        call: Call,
        outcome: Outcome,
        elapsed: Duration,
    },
    Asked(QuestionId),
    QuestionWithdrawn(QuestionId),
    LoginChanged(ServerId),
    Notice(String),
    Warning(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Recording {
    #[default]
    Off,
    On,
    /// It could not be written any further.
    Stopped,
}

#[derive(Default)]
pub struct Workbench {
    pub log: Log,
    pub findings: Findings,
    pub runs: Runs,
    pub timeline: Timeline,
    pub recording: Recording,
    servers: BTreeMap<ServerId, ServerState>,
    questions: BTreeMap<QuestionId, (ServerId, Question)>,
    last_question: QuestionId,
    /// The requests under way that belong to no item.
    side_calls: BTreeMap<CallId, Call>,
    last_call: CallId,
    instructions: Vec<Instruction>,
    news: Vec<News>,
}

impl Workbench {
    /// What the connections should do, since this was last asked.
    pub fn take_instructions(&mut self) -> Vec<Instruction> {
        std::mem::take(&mut self.instructions)
    }

    /// What has changed, since this was last asked.
    pub fn take_news(&mut self) -> Vec<News> {
        std::mem::take(&mut self.news)
    }

    pub fn servers(
        &self,
    ) -> impl DoubleEndedIterator<Item = &ServerState> + ExactSizeIterator + Clone {
        self.servers.values()
    }

    pub fn server(&self, id: ServerId) -> Option<&ServerState> {
        self.servers.get(&id)
    }

    pub fn server_mut(&mut self, id: ServerId) -> Option<&mut ServerState> {
        self.servers.get_mut(&id)
    }

    /// The server at this target, if we have a connection of our own to it.
    pub fn connected_to(&self, target: &Target) -> Option<&ServerState> {
        self.servers()
            .find(|open| !open.is_recorded && open.server.target == *target)
    }

    /// Connects to a server, unless it is open already.
    pub fn connect(&mut self, mut server: Server, options: &Options) -> ServerId {
        if let Some(open) = self.connected_to(&server.target) {
            return open.id;
        }
        if let Some(name) = &mut server.name
            && self.servers().any(|open| open.name() == *name)
        {
            *name = format!("{name}-{}", self.servers.len() + 1);
        }
        let id = self.servers().filter(|open| !open.is_recorded).count() as ServerId;
        self.instructions
            .push(Instruction::Connect(id, server.target.clone()));
        let roots = options.roots_or(&server.extras.roots);
        if roots != options.roots {
            self.instructions
                .push(Instruction::Send(id, Command::SetRoots(roots.clone())));
        }
        let mut state = ServerState::new(id, server);
        state.manner = Manner {
            roots,
            ..options.manner()
        };
        state.log_level = options.log_level;
        state.is_in_development = options.is_developing(&state.server.target);
        self.servers.insert(id, state);
        self.news.push(News::Added(id));
        id
    }

    /// Connects to a server again in another way. All that is known of it stays.
    pub fn reconnect(&mut self, id: ServerId, target: Target, manner: Manner) {
        let Some(server) = self
            .servers
            .get_mut(&id)
            .filter(|server| !server.is_recorded)
        else {
            return;
        };
        server.server.target = target.clone();
        server.manner = manner.clone();
        server.is_restart_asked = true;
        let mut commands = vec![Command::SetLogLevel(server.log_level)];
        commands.extend(
            server
                .subscriptions
                .keys()
                .map(|uri| Command::Subscribe(uri.clone(), true)),
        );
        self.instructions
            .push(Instruction::Reconnect(id, target, manner));
        self.instructions.extend(
            commands
                .into_iter()
                .map(|command| Instruction::Send(id, command)),
        );
    }

    /// Starts to examine a server, on a process or connection of its own.
    pub fn examine(&mut self, id: ServerId) {
        let Some(server) = self.servers.get_mut(&id) else {
            return;
        };
        let warning = if server.is_recorded {
            ONLY_RECORDED
        } else if server
            .survey
            .as_ref()
            .is_some_and(|survey| !survey.has_ended)
        {
            "the probes are still running"
        } else {
            server.survey = Some(Survey::default());
            let target = server.server.target.clone();
            let patience = Patience::of(server.server.extras.timeouts.request);
            let examine =
                Instruction::Examine(id + EXAMINING, target, server.manner.clone(), patience);
            return self.instructions.push(examine);
        };
        self.news.push(News::Warning(warning.into()));
    }

    /// Gives a command to a server's connection.
    pub fn command(&mut self, id: ServerId, command: Command) {
        let Some(server) = self.servers.get_mut(&id) else {
            return;
        };
        if server.is_recorded {
            return self.news.push(News::Warning(ONLY_RECORDED.into()));
        }
        match &command {
            Command::SetRoots(roots) => server.manner.roots.clone_from(roots),
            Command::SetLogLevel(level) => server.log_level = *level,
            Command::Restart => server.is_restart_asked = true,
            _ => {}
        }
        self.instructions.push(Instruction::Send(id, command));
    }

    pub fn item(&mut self, server: ServerId, kind: ListKind, id: &str) -> Item {
        self.adopt(server, Item::unlisted(kind, id))
    }

    /// The server's own item with this one's key or, if it has none, this one, which joins its
    /// list.
    pub fn adopt(&mut self, server: ServerId, item: Item) -> Item {
        let Some(state) = self.servers.get_mut(&server) else {
            return item;
        };
        if let Some(own) = state.catalogue.find(&item.key()) {
            return own.clone();
        }
        state.catalogue.add_unlisted(item.clone());
        self.news.push(News::ItemAdded(server, item.clone()));
        item
    }

    pub fn question(&self, id: QuestionId) -> Option<(ServerId, &Question)> {
        self.questions
            .get(&id)
            .map(|(server, question)| (*server, question))
    }

    /// Answers a question. With None it gets the answer of one that the person did not get to.
    pub fn answer(&mut self, id: QuestionId, answer: Option<JsonBuf>) {
        if let Some((_, question)) = self.questions.remove(&id)
            && let Some(answer) = answer
        {
            if let Some(call) = question.call
                && question.kind != QuestionKind::Sampling
            {
                self.runs.note_answer(call, answer.clone());
            }
            question.answer(answer);
        }
    }

    /// What a server has broken since it was last started. Earlier findings are about other code.
    pub fn findings_of<'a>(
        &'a self,
        server: &'a ServerState,
    ) -> impl Iterator<Item = &'a Finding> + Clone {
        self.findings
            .since(server.started_at)
            .filter(|finding| finding.connection == server.id)
    }
}
