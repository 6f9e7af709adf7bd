//! Both ends of the pipe to `mcp-tui jq`.
//!
//! A job is a line of JSON with the filter and the input's size, and then the input. Its answer is a line for each
//! output, and then a line of [`END`] and the problem as a JSON string, or null.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

use super::Filter;
use crate::json::{Encode, Json, object};
use crate::transport::{Launch, Process, describe_exit};

/// No JSON begins with it.
const END: u8 = b'=';
/// jq recurses on the heap, so filters that were written for it may go deep. Only the pages in use cost memory.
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

    /// Gives each output to `emit`, until that returns false.
    pub async fn run(
        &mut self,
        code: &str,
        input: Json<'_>,
        mut emit: impl FnMut(Json<'_>) -> bool,
    ) -> Result<(), String> {
        let mut pipes = self.0.take().map_or_else(Pipes::open, Ok)?;
        let head = object! { "filter" => code, "size" => input.bytes().len() as u64 };
        for part in [format!("{head}\n").as_bytes(), input.bytes()] {
            // A process that has gone is noticed below.
            let _ = pipes.jobs.write_all(part).await;
        }
        let mut line = Vec::new();
        loop {
            line.clear();
            pipes.answers.read_until(b'\n', &mut line).await.map_err(|error| error.to_string())?;
            match &line[..] {
                [END, problem @ .., b'\n'] => {
                    self.0 = Some(pipes);
                    return Json::checked(problem).as_string().map_or(Ok(()), Err);
                }
                [output @ .., b'\n'] if emit(Json::checked(output)) => {}
                [.., b'\n'] => return Ok(()),
                _ => return Err(pipes.cause_of_death().await),
            }
        }
    }
}

impl Pipes {
    fn open() -> Result<Self, String> {
        let (process, jobs, answers, complaints) =
            Process::spawn(&Launch::of_own("jq")).map_err(|fault| fault.to_string())?;
        Ok(Self { process, jobs, answers: BufReader::with_capacity(1 << 16, answers), complaints })
    }

    async fn cause_of_death(mut self) -> String {
        let mut said = String::new();
        let _ = self.complaints.read_to_string(&mut said).await;
        if said.contains("overflowed its stack") {
            return "the filter recurses too deeply".into();
        }
        format!("the filter {}", self.process.exited().await.map_or_else(|error| error.to_string(), describe_exit))
    }
}

/// A filter and its input.
type Job = (String, Vec<u8>);

/// The far end. It exits as soon as stdin closes, so that a filter that never ends does not outlive its owner.
pub fn work() -> io::Result<()> {
    let (sender, jobs) = mpsc::channel();
    std::thread::spawn(move || std::process::exit(read_jobs(&sender).is_err().into()));
    let answering = std::thread::Builder::new().stack_size(STACK).spawn(move || answer(&jobs))?;
    answering.join().map_err(|_| io::Error::other("the filter crashed"))?
}

fn read_jobs(jobs: &mpsc::Sender<Job>) -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    while let Some(head) = stdin.by_ref().lines().next().transpose()? {
        let [code, size] = Json::parse(head.as_bytes()).unwrap_or_default().pick(["filter", "size"]);
        let mut input = Vec::new();
        stdin.by_ref().take(size.as_i64().unwrap_or_default().unsigned_abs()).read_to_end(&mut input)?;
        let _ = jobs.send((code.text().into(), input));
    }
    Ok(())
}

fn answer(jobs: &mpsc::Receiver<Job>) -> io::Result<()> {
    let (mut stdout, mut last) = (io::BufWriter::with_capacity(1 << 16, io::stdout().lock()), None);
    for (code, input) in jobs {
        let kept = last.take().filter(|(known, _)| *known == code).map(|(_, filter)| filter);
        let ran = kept.map_or_else(|| Filter::new(&code), Ok).and_then(|filter| {
            let input = Json::parse(&input).map_err(|error| error.to_string())?;
            last.insert((code, filter)).1.run(input, |output| writeln!(stdout, "{output}").is_ok())
        });
        let problem = ran.err().map_or("null".into(), |problem| problem.to_json().to_string());
        writeln!(stdout, "{}{problem}", char::from(END))?;
        stdout.flush()?;
    }
    Ok(())
}
