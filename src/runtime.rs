//! The async runtime, and the work that it finishes before it ends.

use std::io;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::RwLock;
use tokio::task::JoinHandle;

/// How long the end of a runtime waits for such work.
const PATIENCE: Duration = Duration::from_secs(3);

/// Held for reading by each piece of work that is being seen through.
static UNFINISHED: RwLock<()> = RwLock::const_new(());

pub fn on_this_thread() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

/// Starts work that goes on though nobody waits for it any more.
pub fn see_through<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> JoinHandle<T> {
    tokio::spawn(async {
        let _unfinished = UNFINISHED.read().await;
        work.await
    })
}

/// Runs a front end, and then what it has left to be seen through.
pub fn run<T>(runtime: &Runtime, front_end: impl Future<Output = T>) -> T {
    runtime.block_on(async {
        let ended = front_end.await;
        let _ = tokio::time::timeout(PATIENCE, UNFINISHED.write()).await;
        ended
    })
}
