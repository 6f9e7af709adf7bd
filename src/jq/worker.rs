//! Both ends of the pipe to `mcp-tui jq`.
//!
//! A job is a line of JSON with the filter and the input's size, and then the input. Its answer is
//! a line for each output, and then a line of [`END`] and the problem as a JSON string, or null.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc;

use bytes::Bytes;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

use super::memory::Memory;
use crate::json::{Encode, Json, object};
use crate::transport::{Launch, Process, describe_exit};

/// No JSON begins with it.
const END: u8 = b'=';
/// jq recurses on the heap, so filters that were written for it may go deep. Only the pages in use
/// cost memory.
const STACK: usize = 256 << 20;

/// Keeps its process from one run to the next, unless a run is cut short.
#[derive(Default)]
pub struct Worker(Option<Pipes>);

struct Pipes {
    process: Process,
    jobs: ChildStdin,
    answers: BufReader<ChildStdout>,
    complaints: ChildStderr,
}

impl Worker {
    /// One whose process starts up while its input is still being fetched.
    pub fn started() -> Self {
        Self(Pipes::open().ok())
    }

    pub(super) fn is_started(&self) -> bool {
        self.0.is_some()
    }

    /// Gives each output to `emit`, until that returns false.
    pub async fn run(
        &mut self,
        code: &str,
        input: Json<'_>,
        mut emit: impl FnMut(Json<'_>) -> bool,
    ) -> Result<(), String> {
        let mut pipes = match self.0.take() {
            Some(pipes) => pipes,
            None => Pipes::open()?,
        };
        let head = object! { "filter" => code, "size" => input.bytes().len() as u64 };
        for part in [format!("{head}\n").as_bytes(), input.bytes()] {
            // A process that has gone is noticed below.
            let _ = pipes.jobs.write_all(part).await;
        }
        let mut line = Vec::new();
        loop {
            line.clear();
            pipes
                .answers
                .read_until(b'\n', &mut line)
                .await
                .map_err(|error| error.to_string())?;
            match &line[..] {
                [END, problem @ .., b'\n'] => {
                    self.0 = Some(pipes);
                    return match Json::checked(problem).as_string() {
                        Some(problem) => Err(problem),
                        None => Ok(()),
                    };
                }
                [output @ .., b'\n'] => {
                    if !emit(Json::checked(output)) {
                        return Ok(());
                    }
                }
                _ => return Err(pipes.cause_of_death().await),
            }
        }
    }
}

impl Pipes {
    fn open() -> Result<Self, String> {
        let (process, jobs, answers, complaints) =
            Process::spawn(&Launch::of_own("jq")).map_err(|fault| fault.to_string())?;
        // With the default 64 KiB, a large input costs the two processes hundreds of turns.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&jobs, 1 << 20);
        Ok(Self {
            process,
            jobs,
            answers: BufReader::with_capacity(1 << 16, answers),
            complaints,
        })
    }

    async fn cause_of_death(mut self) -> String {
        let mut said = String::new();
        let _ = self.complaints.read_to_string(&mut said).await;
        if said.contains("overflowed its stack") {
            return "the filter recurses too deeply".into();
        }
        format!(
            "the filter {}",
            self.process
                .exited()
                .await
                .map_or_else(|error| error.to_string(), describe_exit)
        )
    }
}

/// A filter and its input.
type Job = (String, Bytes);

/// The far end. It exits as soon as stdin closes, so that a filter that never ends does not outlive
/// its owner.
pub fn work() -> io::Result<()> {
    let (sender, jobs) = mpsc::channel();
    std::thread::spawn(move || std::process::exit(read_jobs(&sender).is_err().into()));
    let answering = std::thread::Builder::new()
        .stack_size(STACK)
        .spawn(move || answer(&jobs))?;
    answering
        .join()
        .map_err(|_| io::Error::other("the filter crashed"))?
}

fn read_jobs(jobs: &mpsc::Sender<Job>) -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    while let Some(head) = stdin.by_ref().lines().next().transpose()? {
        let [code, size] = Json::parse(head.as_bytes())
            .unwrap_or_default()
            .pick(["filter", "size"]);
        let mut input = Vec::new();
        stdin
            .by_ref()
            .take(size.as_i64().unwrap_or_default().unsigned_abs())
            .read_to_end(&mut input)?;
        let _ = jobs.send((code.text().into(), input.into()));
    }
    Ok(())
}

fn answer(jobs: &mpsc::Receiver<Job>) -> io::Result<()> {
    let mut stdout = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let mut memory = Memory::default();
    for (code, source) in jobs {
        let ran = memory.run(code, source, |output| writeln!(stdout, "{output}").is_ok());
        let problem = ran
            .err()
            .map_or("null".into(), |problem| problem.to_json().to_string());
        writeln!(stdout, "{}{problem}", char::from(END))?;
        stdout.flush()?;
    }
    Ok(())
}
