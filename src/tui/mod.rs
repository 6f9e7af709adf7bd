//! The full-screen inspector. `docs/architecture.md` explains its parts.

mod app;
mod bulk_runner;
mod context;
mod editing;
mod jobs;
mod keys;
mod layout;
mod message;
mod overlays;
mod panes;
mod paste;
mod replies;
mod run;
mod services;
mod terminal;
#[cfg(test)]
mod tests;
mod update;
mod viewpoint;
mod widgets;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use self::app::App;
use self::context::{Context, Setup};
use self::jobs::Jobs;
pub(crate) use self::keys::Keymap;
use self::run::{Loop, Screen as _};
use self::services::Outside;
use self::terminal::Terminal;
use crate::args::{Choice, Exit, Failure, Screen};
use crate::client::Options;
use crate::config::Settings;
use crate::render::Theme;
use crate::store::{FileError, Folders, Playback, saved_calls};
use crate::traffic::Secrets;
use crate::workbench::{Connections, Recording, Recordings};

/// How long the exit waits for a file that is being written.
const LAST_JOBS: Duration = Duration::from_millis(500);

/// What the screen begins with.
enum Start {
    Server(Choice),
    Recordings(Recordings),
}

/// The inspector, on the server that the options name or else with the picker.
pub fn inspect(screen: Screen) -> Result<(), Failure> {
    let folders = Folders::of_user()?;
    let choice = screen.target.choose(&screen.words, &folders)?;
    run(screen, folders, Start::Server(choice))
}

/// The inspector, on a recording or else on the live taps.
pub fn open(file: Option<PathBuf>) -> Result<(), Failure> {
    let folders = Folders::of_user()?;
    let recordings = match file {
        Some(file) => Recordings::File(Playback::open(&file)?),
        None => Recordings::LiveTaps(folders.clone()),
    };
    run(Screen::default(), folders, Start::Recordings(recordings))
}

fn run(screen: Screen, folders: Folders, start: Start) -> Result<(), Failure> {
    if !std::io::stdout().is_terminal() || !std::io::stdin().is_terminal() {
        return Err(Exit::Usage.with(
            "the inspector needs a terminal; in a script, use a command such as list, call or check (see --help)",
        ));
    }
    let mut settings = Settings::load(&folders)?;
    settings.mouse &= !screen.no_mouse;
    let record = screen.record.clone();
    let context = context(screen, folders, &settings, &start)?;
    let options = context.setup.options.clone();
    let connections = Connections::new(options, context.secrets.clone(), record.as_deref())?;
    let chosen = crate::store::layout::load(&context.setup.options.folders);
    let mut app = App::new(context);
    match chosen {
        Ok(chosen) => app.panes.chosen = chosen,
        Err(problem) => app.out.warn(problem),
    }
    // The screen has this thread to itself, and the connections share another.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()?;
    match start {
        Start::Recordings(recordings) => connections.follow(recordings, runtime.handle().clone()),
        Start::Server(Choice::Given(server)) => {
            app.connect(server);
        }
        Start::Server(Choice::Defined(definition)) => {
            if let Some(dialog) = overlays::connect_defined(definition, &app.context, &mut app.out)
            {
                app.open(Ok(dialog));
            }
        }
        Start::Server(Choice::Open(found)) => app.open(Ok(overlays::picker(found, &app.context))),
    }
    app.update();
    let ended = crate::runtime::run(&runtime, serve(app, connections, settings));
    runtime.shutdown_timeout(LAST_JOBS);
    ended
}

fn context(
    screen: Screen,
    folders: Folders,
    settings: &Settings,
    start: &Start,
) -> Result<Context, Failure> {
    let in_settings = |problem: String| FileError::reading(&Settings::path(&folders), problem);
    Theme::install(&settings.colours).map_err(in_settings)?;
    let mut keymap = Keymap::new(&settings.keys).map_err(in_settings)?;
    keymap.put_last(&keys::kept_by_terminal());
    let calls_file = screen
        .calls
        .unwrap_or_else(|| saved_calls::DEFAULT_FILE.into());
    let is_recording = screen.record.is_some();
    let mut unwatched = vec![calls_file.clone(), folders.state.clone()];
    unwatched.extend(screen.record);
    let setup = Setup {
        options: Options {
            live: true,
            attended: true,
            watch: screen.watch,
            unwatched,
            ..screen.protocol.options(&screen.target, folders)?
        },
        target: screen.target,
        keeps_history: settings.history && !screen.no_history,
        calls_file,
        is_for_recordings: matches!(start, Start::Recordings(_)),
    };
    let mut context = Context::new(setup, keymap, Secrets::of_environment());
    if is_recording {
        context.bench.recording = Recording::On;
    }
    Ok(context)
}

/// Runs the loop. However that ends, the terminal is given back and no server is left running.
async fn serve(app: App, connections: Connections, settings: Settings) -> Result<(), Failure> {
    let Context { setup, secrets, .. } = &app.context;
    let jobs = Jobs {
        folders: setup.options.folders.clone(),
        calls_file: setup.calls_file.clone(),
        browser: setup.options.browser.clone(),
        secrets: secrets.clone(),
    };
    let terminal = Terminal::new(settings.mouse, settings.images)?;
    let mut running = Loop::new(
        app,
        terminal,
        Outside::new(connections, jobs, settings.editor),
    );
    let ended = running.run().await;
    running.screen.give_back();
    let recorded = running.services.close().await;
    // Freeing a million entries one by one would only delay the exit.
    std::mem::forget(running.app);
    recorded?;
    ended
}
