//! The pipes and sockets between callers and a server: those of the tap, and those of a session.
//! None of them waits for the recording.

mod body;
mod clients;
mod http;
mod kept;
mod scribe;
mod session;
mod stdio;

use std::path::PathBuf;

use self::scribe::Scribe;
pub use self::session::keep;
use crate::args::{Exit, Failure, Tapping, check_watch};
use crate::keeper::Plan;
use crate::runtime;
use crate::store::Folders;
use crate::traffic::Secrets;
use crate::transport::{Target, TransportKind};

pub fn tap(tapping: Tapping) -> Result<(), Failure> {
    // A host may start us without a home folder, which must not stop the relay.
    let folders = Folders::of_user().unwrap_or_else(|_| Folders {
        config: PathBuf::new(),
        state: std::env::temp_dir().join("mcp-tui"),
    });
    let target = tapping
        .target
        .require(&tapping.words, &folders, |_| None)?
        .target;
    check_pairing(&tapping, &target)?;
    let secrets = Secrets::of_environment();
    target.register_secrets(&secrets);
    let (scribe, finished) =
        Scribe::start(folders.clone(), tapping.record.clone(), secrets.clone());
    let runtime = runtime::on_this_thread()?;
    let ended = match (target, tapping.listen) {
        (Target::Remote(remote), Some(address)) => {
            runtime.block_on(http::relay(*remote, address, scribe.clone(), secrets))
        }
        (target @ Target::Command(_), _) if tapping.watch.is_empty() => {
            let status = runtime.block_on(stdio::relay(&target, scribe.clone()));
            scribe.finish(&finished);
            return stdio::end_as(status?);
        }
        (target, _) => {
            let plan = Plan {
                target,
                watch: tapping.watch,
                record: tapping.record,
                sharing: None,
                folders,
                secrets,
            };
            runtime::run(&runtime, kept::relay(plan, scribe.clone()))
        }
    };
    // A read of stdin that nobody waits for any more must not hold up the exit.
    runtime.shutdown_background();
    scribe.finish(&finished);
    ended
}

/// Refuses options that do not go with this kind of server.
fn check_pairing(tapping: &Tapping, target: &Target) -> Result<(), Failure> {
    let problem = match (target.transport(), tapping.listen) {
        (TransportKind::Stdio | TransportKind::Session, Some(_)) => {
            "--listen is for a server that is reached by --url"
        }
        (TransportKind::Ws, Some(_)) => "with --listen a tap relays HTTP and SSE, but no WebSocket",
        _ => return check_watch(&tapping.watch, target),
    };
    Err(Exit::Usage.with(problem))
}
