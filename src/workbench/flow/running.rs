//! Running saved calls on the workbench, one after the other, and what came of each.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use super::{Flow, Hindrance, Judgment, Ready};
use crate::client::CallId;
use crate::store::saved_calls::SavedCall;
use crate::traffic::Secrets;
use crate::workbench::{Expected, News, Sending, ServerId, Workbench};

/// The calls to run.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub calls: Vec<SavedCall>,
    pub file: PathBuf,
    /// Each result becomes its call's snapshot.
    pub updates: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Waiting,
    Running(CallId),
    Passed(CallId),
    /// It has a run unless it could not be sent.
    Failed(Option<CallId>, Vec<String>),
    Skipped(String),
}

/// A server's saved calls.
#[derive(Default)]
pub struct Flows {
    /// What runs again after each restart.
    pub pinned: Option<Plan>,
    /// The calls up to this one have been offered for a flow that was saved.
    pub saved_until: CallId,
    /// By name, with the call as it was then.
    standings: HashMap<String, Vec<(SavedCall, Standing)>>,
    under_way: Option<UnderWay>,
    /// Those that the screen knows, for the pinned calls.
    secrets: Secrets,
}

struct UnderWay {
    flow: Flow,
    plan: Plan,
    waiting: VecDeque<SavedCall>,
    current: Option<(CallId, SavedCall)>,
    /// Nobody asked for it just now.
    compares: bool,
}

impl Flows {
    /// What came of a call when it last ran, unless it has been changed since.
    pub fn standing(&self, call: &SavedCall) -> Option<&Standing> {
        let mut alike = self.standings.get(&call.name)?.iter();
        alike
            .find(|(other, _)| other == call)
            .map(|(_, standing)| standing)
    }

    pub fn pin(&mut self, plan: Option<Plan>, secrets: &Secrets) {
        self.pinned = plan;
        self.secrets = secrets.clone();
    }

    /// The plan that is waiting for a call.
    pub(in crate::workbench) fn runs(&self, call: CallId) -> Option<&Plan> {
        let under_way = self.under_way.as_ref()?;
        let (current, _) = under_way.current.as_ref()?;
        (*current == call).then_some(&under_way.plan)
    }

    fn set(&mut self, call: &SavedCall, standing: Standing) {
        let alike = self.standings.entry(call.name.clone()).or_default();
        alike.retain(|(other, _)| other != call);
        alike.push((call.clone(), standing));
    }

    /// Gives up the calls that have not been judged.
    fn stop(&mut self, reason: &str) {
        let Some(stopped) = self.under_way.take() else {
            return;
        };
        for call in stopped
            .current
            .map(|(_, call)| call)
            .iter()
            .chain(&stopped.waiting)
        {
            self.set(call, Standing::Skipped(reason.to_owned()));
        }
    }

    fn summary(&self, plan: &Plan) -> News {
        let has_passed =
            |call: &&SavedCall| matches!(self.standing(call), Some(Standing::Passed(_)));
        let total = plan.calls.len();
        let Some(first) = plan.calls.iter().find(|call| !has_passed(call)) else {
            return News::Notice(format!(
                "{} passed",
                crate::text::count(total, "saved call")
            ));
        };
        let why = match self.standing(first) {
            Some(Standing::Failed(_, differences)) => differences.join("\n"),
            Some(Standing::Skipped(reason)) => reason.clone(),
            _ => String::new(),
        };
        let passed = plan.calls.iter().filter(has_passed).count();
        let why = crate::text::first_line(&why);
        News::Warning(format!(
            "{passed} of {total} saved calls passed; {}: {why}",
            first.name
        ))
    }
}

impl Workbench {
    /// Begins to run saved calls, in place of any that are still waiting.
    pub fn run_flow(&mut self, server: ServerId, plan: Plan, secrets: &Secrets) {
        if let Some(flows) = self.flows_mut(server) {
            flows.secrets = secrets.clone();
        }
        self.begin_flow(server, plan, false);
    }

    pub(in crate::workbench) fn begin_flow(
        &mut self,
        server: ServerId,
        plan: Plan,
        compares: bool,
    ) {
        let Some(flows) = self.flows_mut(server) else {
            return;
        };
        flows.stop("another run took its place");
        for call in &plan.calls {
            flows.set(call, Standing::Waiting);
        }
        flows.under_way = Some(UnderWay {
            flow: Flow::default(),
            waiting: plan.calls.clone().into(),
            current: None,
            plan,
            compares,
        });
        self.go_on(server);
    }

    pub(in crate::workbench) fn stop_flow_of(&mut self, server: ServerId, call: CallId) {
        if let Some(flows) = self.flows_mut(server)
            && flows.runs(call).is_some()
        {
            flows.stop("the run was cancelled");
        }
    }

    pub(in crate::workbench) fn take_judgment(&mut self, call: CallId, judgment: Judgment) {
        self.runs.judge(call, judgment.differences.clone());
        self.news.push(News::RunChanged(call));
        let Some(server) = self
            .servers
            .values_mut()
            .find(|server| server.flows.runs(call).is_some())
        else {
            return;
        };
        let Some(under_way) = &mut server.flows.under_way else {
            return;
        };
        under_way.flow.keep(&judgment);
        let standing = match judgment.differences {
            none if none.is_empty() => Standing::Passed(call),
            differences => Standing::Failed(Some(call), differences),
        };
        if let Some((_, saved)) = under_way.current.take() {
            server.flows.set(&saved, standing);
        }
        let server = server.id;
        self.go_on(server);
    }

    /// Sends the next call that can be sent.
    fn go_on(&mut self, server: ServerId) {
        while let Some(flows) = self.flows_mut(server)
            && let Some(mut under_way) = flows.under_way.take()
        {
            let Some(saved) = under_way.waiting.pop_front() else {
                let summary = flows.summary(&under_way.plan);
                return self.news.push(summary);
            };
            let standing = match under_way.flow.begin(&saved, &flows.secrets) {
                Ok(ready) => Standing::Running(self.send_saved(server, &saved, ready, &under_way)),
                Err(Hindrance::Skipped(reason)) => Standing::Skipped(reason),
                Err(Hindrance::Failed(problem)) => Standing::Failed(None, vec![problem]),
            };
            if let Standing::Running(call) = standing {
                under_way.current = Some((call, saved.clone()));
            }
            let is_sent = under_way.current.is_some();
            if let Some(flows) = self.flows_mut(server) {
                flows.set(&saved, standing);
                flows.under_way = Some(under_way);
            }
            if is_sent {
                return;
            }
        }
    }

    fn send_saved(
        &mut self,
        server: ServerId,
        saved: &SavedCall,
        ready: Ready,
        under_way: &UnderWay,
    ) -> CallId {
        let expected = Expected {
            call: saved.clone(),
            file: under_way.plan.file.clone(),
        };
        let sending = Sending {
            server,
            item: self.adopt(server, ready.item),
            call: ready.call,
            arguments: ready.arguments,
            expect: Some(Arc::new(expected)),
        };
        if under_way.compares {
            self.start(sending, true)
        } else {
            self.send(sending)
        }
    }

    fn flows_mut(&mut self, server: ServerId) -> Option<&mut Flows> {
        Some(&mut self.servers.get_mut(&server)?.flows)
    }
}
