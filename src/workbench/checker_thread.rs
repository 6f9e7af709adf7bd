//! The checker, on a thread of its own.

use std::sync::mpsc;
use std::thread::JoinHandle;

use crate::check::{Checker, Judgments};
use crate::client::Batch;
use crate::traffic::Secrets;

/// It holds each batch until that is judged, so a slow rule slows the server and not the front end.
pub(super) struct CheckerThread {
    batches: mpsc::Sender<Batch>,
    thread: JoinHandle<()>,
}

impl CheckerThread {
    /// The entries are numbered from 0 as they are given, just as a log numbers them.
    pub fn start(secrets: Secrets, report: impl Fn(Judgments) + Send + 'static) -> Self {
        let (batches, queue) = mpsc::channel::<Batch>();
        let thread = std::thread::spawn(move || {
            let mut checker = Checker::new(secrets);
            let mut numbers = 0..;
            for batch in queue {
                let mut judgments = Judgments::default();
                for (entry, seq) in batch.entries.iter().zip(&mut numbers) {
                    checker.judge(seq, entry, &mut judgments);
                }
                if !judgments.is_empty() {
                    report(judgments);
                }
            }
        });
        Self { batches, thread }
    }

    pub fn take(&self, batch: Batch) {
        // The thread ends only with this sender.
        let _ = self.batches.send(batch);
    }

    /// Waits until all is judged.
    pub fn finish(self) {
        drop(self.batches);
        let _ = self.thread.join();
    }
}
