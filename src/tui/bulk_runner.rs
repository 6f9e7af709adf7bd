//! A load or fuzzing, on a thread and connections of its own, so that the screen neither slows it
//! nor has its log flooded.

use std::sync::Arc;
use std::thread::JoinHandle;

use tokio::sync::{Notify, mpsc};

use super::message::{BulkKind, BulkNews, BulkTask, Loaded, OverlayId, Reply};
use crate::bulk::Pool;
use crate::bulk::fuzz::Fuzz;
use crate::bulk::load::{Load, Work};
use crate::client::{CallError, Options};
use crate::runtime;
use crate::traffic::Secrets;
use crate::workbench::Connections;

pub struct BulkRunner {
    pub asker: OverlayId,
    stop: Arc<Notify>,
    thread: JoinHandle<()>,
}

impl BulkRunner {
    pub fn start(
        asker: OverlayId,
        task: BulkTask,
        options: Options,
        secrets: Secrets,
        replier: mpsc::UnboundedSender<Reply>,
    ) -> Self {
        let stop = Arc::new(Notify::new());
        let stopped = stop.clone();
        let thread = std::thread::spawn(move || {
            let tell = |news| drop(replier.send(Reply::For(asker, Loaded::Bulk(Box::new(news)))));
            let ended = match runtime::on_this_thread() {
                Ok(runtime) => runtime::run(&runtime, run(task, options, secrets, &stopped, &tell)),
                Err(error) => Err(error.to_string()),
            };
            tell(BulkNews::Ended(ended.err()));
        });
        Self {
            asker,
            stop,
            thread,
        }
    }

    pub fn stop(&self) {
        self.stop.notify_one();
    }

    pub fn has_ended(&self) -> bool {
        self.thread.is_finished()
    }

    /// Waits until nothing is left of its servers.
    pub fn wait(self) {
        let _ = self.thread.join();
    }
}

async fn run(
    task: BulkTask,
    options: Options,
    secrets: Secrets,
    stop: &Notify,
    tell: &impl Fn(BulkNews),
) -> Result<(), String> {
    // The screen's logins, questions and watching belong to the connection that it shows.
    let options = Options {
        live: false,
        attended: false,
        browser: None,
        watch: Vec::new(),
        logs_traffic: matches!(task.kind, BulkKind::Fuzz(_)),
        ..options.in_manner(task.subject.manner)
    };
    let mut connections =
        Connections::new(options, secrets.clone(), None).map_err(|error| error.to_string())?;
    let mut pool = Pool::new(
        &mut connections,
        task.subject.target,
        secrets,
        task.subject.timeouts,
        |_| {},
    );
    let ended = match task.kind {
        BulkKind::Load(plan, call) => {
            let mut load = Load::new(plan, Work::of_rows(&task.subject.item.name, vec![call]));
            let running = async {
                Ok(load
                    .run(&mut pool, |report| tell(BulkNews::Load(report)))
                    .await?)
            };
            let ended = until(stop, running).await;
            tell(BulkNews::Load(load.report()));
            ended
        }
        BulkKind::Fuzz(plan) => {
            let mut fuzz = Fuzz::new(plan, &pool);
            let running = async {
                fuzz.connect(&mut pool).await?;
                Ok(fuzz
                    .run(&[task.subject.item], &mut pool, |report| {
                        tell(BulkNews::Fuzz(report.clone()))
                    })
                    .await?)
            };
            let ended = until(stop, running).await;
            tell(BulkNews::Fuzz(fuzz.report));
            ended
        }
    };
    drop(pool);
    connections.close(drop).await;
    ended
}

async fn until(
    stop: &Notify,
    work: impl Future<Output = Result<(), CallError>>,
) -> Result<(), String> {
    tokio::select! {
        ended = work => ended.map_err(|error| error.to_string()),
        () = stop.notified() => Err("stopped".into()),
    }
}
