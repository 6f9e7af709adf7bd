//! Filters that follow one another as a person types, on an input that stays parsed between them.

use std::time::Duration;

use bytes::Bytes;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};

use super::{Worker, within_patience};
use crate::json::Json;
use crate::protocol::MAX_MESSAGE;
use crate::text;

/// A parsed input takes many times its size, so it is let go when the typing has stopped.
const KEPT: Duration = Duration::from_secs(30);
/// A run that is given up may still end by itself, which saves starting another process.
const GRACE: Duration = Duration::from_millis(50);

type Outputs = Result<Bytes, String>;

struct Ask {
    code: String,
    input: Bytes,
    reply: oneshot::Sender<Outputs>,
}

pub struct Live(mpsc::UnboundedSender<Ask>);

impl Live {
    pub fn start() -> Self {
        let (sender, asks) = mpsc::unbounded_channel();
        tokio::spawn(serve(asks));
        Self(sender)
    }

    /// All outputs of a filter, one to a line. Dropping the future gives the run up.
    pub fn run(&self, code: String, input: Bytes) -> impl Future<Output = Outputs> + use<> {
        let (reply, outputs) = oneshot::channel();
        let _ = self.0.send(Ask { code, input, reply });
        async { outputs.await.map_err(|error| error.to_string())? }
    }
}

async fn serve(mut asks: mpsc::UnboundedReceiver<Ask>) {
    let mut worker = Worker::default();
    loop {
        let patience = if worker.is_started() {
            KEPT
        } else {
            Duration::MAX
        };
        let Ok(ask) = timeout(patience, asks.recv()).await else {
            worker = Worker::default();
            continue;
        };
        let Some(Ask {
            code,
            input,
            mut reply,
        }) = ask
        else {
            return;
        };
        if reply.is_closed() {
            continue;
        }
        let given_up = async {
            reply.closed().await;
            sleep(GRACE).await;
        };
        tokio::select! {
            outputs = output_lines(&mut worker, &code, &input) => drop(reply.send(outputs)),
            () = given_up => {}
        }
    }
}

async fn output_lines(worker: &mut Worker, code: &str, input: &[u8]) -> Outputs {
    let mut lines = Vec::new();
    within_patience(worker.run(code, Json::checked(input), |output| {
        lines.extend_from_slice(output.bytes());
        lines.push(b'\n');
        lines.len() <= MAX_MESSAGE
    }))
    .await?;
    if lines.len() > MAX_MESSAGE {
        return Err(format!("the filter gave over {}", text::size(MAX_MESSAGE)));
    }
    Ok(lines.into())
}
