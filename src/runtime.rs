//! The async runtime, and the work that it finishes before it ends.

use std::io;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::RwLock;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};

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

/// Waits until `time`, or for ever. A timer rounds up to the next millisecond, which a time that
/// has come is spared.
pub async fn reach(time: Option<Instant>) {
    match time {
        Some(time) if time <= Instant::now() => {}
        Some(time) => sleep_until(time).await,
        None => std::future::pending().await,
    }
}
