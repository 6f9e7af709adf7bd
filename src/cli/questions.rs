//! Asking the person at the terminal, a line at a time.

use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;

use tokio::sync::{Mutex, mpsc};

use crate::auth::open_in_browser;
use crate::client::{Question, QuestionKind, elicitation_answer};
use crate::config::Input;
use crate::form::arguments::{Given, assign};
use crate::form::{Form, Row, Spec, Widget};
use crate::json::{Encode, JsonBuf, Object};
use crate::text;
use crate::traffic::Secrets;

pub(super) fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// The next line that is typed, or None at the end of input. A wait that is given up loses no line.
pub(super) async fn typed_line() -> Option<String> {
    static LINES: LazyLock<Mutex<mpsc::Receiver<String>>> = LazyLock::new(|| {
        let (typed, lines) = mpsc::channel(1);
        std::thread::spawn(move || {
            io::stdin()
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| typed.blocking_send(line))
        });
        Mutex::new(lines)
    });
    LINES.lock().await.recv().await
}

async fn prompt(label: &str) -> Option<String> {
    let _ = write!(io::stderr(), "{} ", text::visible(label));
    typed_line().await
}

pub(super) async fn confirms(label: &str) -> Option<bool> {
    let answer = prompt(&format!("{label} [y/N]")).await?;
    Some(text::is_yes(&answer))
}

/// Puts an elicitation to the person. The end of input cancels it.
pub(super) async fn ask(question: Question, asker: &str, browser: Option<&str>, secrets: &Secrets) {
    let message = question.params.get("message").text();
    text::say(&secrets.mask_text(&format!("{asker} asks: {message}")));
    let answer = match question.kind {
        QuestionKind::Url => ask_to_open(&question.params.get("url").text(), browser).await,
        _ => ask_to_fill(question.params.get("requestedSchema").to_buf(), secrets).await,
    };
    if let Some(answer) = answer {
        question.answer(answer);
    }
}

async fn ask_to_open(url: &str, browser: Option<&str>) -> Option<JsonBuf> {
    text::say(&format!("  {}", text::visible(url)));
    let opened = confirms("Open it?").await?
        && open_in_browser(url, browser)
            .inspect_err(|problem| text::say(problem))
            .is_ok();
    Some(elicitation_answer(
        if opened { "accept" } else { "decline" },
        None,
    ))
}

async fn ask_to_fill(schema: JsonBuf, secrets: &Secrets) -> Option<JsonBuf> {
    let form = Form::prefilled(schema.clone());
    let spec = Spec::of_arguments(&schema);
    let mut content = form.value().ok()?;
    for row in form.rows().iter().filter(|row| row.depth == 0 && !row.adds) {
        content = ask_for_field(&form, &spec, row, content).await?;
    }
    secrets.add_marked(&schema, content.view());
    secrets.add_arguments("", content.view());
    if confirms(&secrets.mask_text(&format!("Send {content}?"))).await? {
        Some(elicitation_answer("accept", Some(content)))
    } else {
        Some(elicitation_answer("decline", None))
    }
}

/// Asks until the field has a value that fits, and gives the content with that value.
async fn ask_for_field(
    form: &Form,
    spec: &Spec,
    row: &Row<'_>,
    content: JsonBuf,
) -> Option<JsonBuf> {
    let label = field_label(row, &content);
    let others = Object::copy(content.view(), &[&row.label]).to_json();
    loop {
        let unseen = row.node.spec.is_secret(&row.label).then(Unechoed::begin);
        let typed = prompt(&label).await?;
        drop(unseen);
        let changed = if typed.is_empty() {
            Ok(content.clone())
        } else {
            assign(spec, others.view(), &row.label, &Given::Text(typed))
        };
        let problem = match changed {
            Ok(changed) => {
                let mut problems = form.problems(changed.view()).into_iter();
                match problems.find(|problem| problem.pointer.starts_with(&row.pointer)) {
                    Some(problem) => problem.message,
                    None => return Some(changed),
                }
            }
            Err(problem) => problem.to_string(),
        };
        text::say(&format!("  {problem}"));
    }
}

fn field_label(row: &Row<'_>, content: &JsonBuf) -> String {
    let hints = match row.node.widget() {
        Widget::Choice(choices) | Widget::MultiSelect(choices) => {
            choices.iter().map(|choice| choice.label.clone()).collect()
        }
        _ => row.node.spec.hints(),
    };
    let star = if row.node.required { "*" } else { "" };
    let default = content
        .get(&row.label)
        .present()
        .map(|default| format!(" [{}]", default.text()));
    format!(
        "  {}{star} ({}){}:",
        row.label,
        hints.join(", "),
        default.unwrap_or_default()
    )
}

/// Keeps the terminal from showing what is typed, while it lives.
struct Unechoed;

impl Unechoed {
    fn begin() -> Self {
        Self::set_echo(false);
        Self
    }

    #[cfg(unix)]
    fn set_echo(on: bool) {
        use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
        if let Ok(mut modes) = tcgetattr(io::stdin()) {
            modes.local_modes.set(LocalModes::ECHO, on);
            modes.local_modes.set(LocalModes::ECHONL, !on);
            let _ = tcsetattr(io::stdin(), OptionalActions::Now, &modes);
        }
    }

    /// Elsewhere the text is typed in the colour of the background.
    #[cfg(not(unix))]
    fn set_echo(on: bool) {
        use crossterm::style::{Attribute, SetAttribute};
        let _ = crossterm::execute!(
            io::stderr(),
            SetAttribute(if on {
                Attribute::NoHidden
            } else {
                Attribute::Hidden
            })
        );
    }
}

impl Drop for Unechoed {
    fn drop(&mut self) {
        Self::set_echo(true);
    }
}

/// Asks for a value that a config entry leaves open. Without a terminal there is only its default.
pub(super) fn config_input(input: &Input, secrets: &Secrets) -> Option<String> {
    let default = Some(input.default.clone()).filter(|default| !default.is_empty());
    if !has_terminal() {
        return default;
    }
    let _ = write!(io::stderr(), "{}: ", text::visible(&input.description));
    let _unseen = input.is_password.then(Unechoed::begin);
    let typed = io::stdin().lines().next()?.ok()?;
    if input.is_password {
        secrets.add(&typed);
    }
    Some(typed).filter(|typed| !typed.is_empty()).or(default)
}
