//! The built-in demo. `assets/demo.json` declares what it offers; this is what each of those does.

use std::io::Cursor;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::broadcast;

use super::demo_tasks::Tasks;
use super::{Change, Halt, Request, Service, demo_extensions};
use crate::json::{self, Encode, Json, JsonBuf, Object, object};
use crate::protocol::content::encode_base64;
use crate::protocol::{ListKind, LogLevel, events, method, skills};

const COUNTER: &str = "demo://counter";
const GREETING: &str = "demo://greeting/";

pub struct Demo {
    catalog: JsonBuf,
    counter: AtomicU64,
    has_extra: AtomicBool,
    tasks: Tasks,
    changes: broadcast::Sender<Change>,
}

impl Default for Demo {
    fn default() -> Self {
        let catalog = json::compact(Json::checked(include_bytes!("../../assets/demo.json")));
        Self {
            catalog,
            counter: 0.into(),
            has_extra: false.into(),
            tasks: Tasks::default(),
            changes: broadcast::Sender::new(16),
        }
    }
}

#[async_trait]
impl Service for Demo {
    fn about(&self) -> JsonBuf {
        let identity = object! { "name" => "demo", "version" => env!("CARGO_PKG_VERSION") };
        object! {
            "serverInfo" => identity,
            "capabilities" => self.catalog.get("capabilities"),
            "instructions" => self.catalog.get("instructions"),
        }
    }

    async fn handle(&self, request: &Request) -> Result<JsonBuf, Halt> {
        if let Some(kind) = ListKind::listed_by(&request.method) {
            return self.list(kind, request);
        }
        match &*request.method {
            method::CALL_TOOL => self.call(request).await,
            method::GET_PROMPT => prompt(request),
            method::READ_RESOURCE => self.read(&request.params.get("uri").text()),
            method::COMPLETE => Ok(self.complete(request.params.get("argument"))),
            skills::GET => super::get_skill(request, self.skills()),
            skills::READ_DIRECTORY => demo_extensions::read_directory(
                &request.params.get("uri").text(),
                self.catalog.get("texts"),
            ),
            name if events::is_of_subscription(name) => demo_extensions::tick(request).await,
            name if name.starts_with("tasks/") => self.tasks.handle(request).await,
            name => Err(Halt::unknown_method(name)),
        }
    }

    fn changes(&self) -> broadcast::Receiver<Change> {
        self.changes.subscribe()
    }
}

impl Demo {
    fn list(&self, kind: ListKind, request: &Request) -> Result<JsonBuf, Halt> {
        if request.params.get("cursor").exists() {
            return Err(Halt::invalid("there is no such cursor"));
        }
        if kind == ListKind::Skills {
            return Ok(object! { kind.field() => Vec::from_iter(self.skills()) });
        }
        let has_extra = self.has_extra.load(Relaxed);
        let items = self.catalog.get(kind.field()).items();
        let listed = items.filter(|item| has_extra || !item.get("name").is("extra"));
        Ok(object! { kind.field() => listed.collect::<Vec<_>>() })
    }

    fn skills(&self) -> impl Iterator<Item = JsonBuf> {
        let [listed, texts] = self.catalog.view().pick(["skills", "texts"]);
        listed
            .items()
            .map(move |skill| demo_extensions::skill_entry(skill, texts))
    }

    fn complete(&self, argument: Json<'_>) -> JsonBuf {
        let [name, typed] = argument.pick(["name", "value"]).map(Json::text);
        let known = self.catalog.get("completions").get(&name).items();
        let values = known.filter(|value| value.text().starts_with(&*typed));
        object! { "completion" => object! { "values" => values.collect::<Vec<_>>() } }
    }

    async fn call(&self, request: &Request) -> Result<JsonBuf, Halt> {
        let number = |name: &str| request.argument(name).as_f64();
        Ok(match &*request.params.get("name").text() {
            "add" => match (number("a"), number("b")) {
                (Some(a), Some(b)) => text_result(&(a + b).to_string()),
                _ => failure("a and b must be numbers"),
            },
            "echo" => text_result(&format!("Echo: {}", request.argument("message").text())),
            "slow" => {
                let steps = number("steps").unwrap_or(5.0) as u64;
                let step_ms = number("step_ms").unwrap_or(600.0) as u64;
                slow(request, steps, step_ms).await
            }
            "plan_trip" => plan_trip(request),
            "find_trains" => find_trains(request).await,
            "book_train" => text_result(&format!(
                "A seat on train {} is yours.",
                request.argument("train_id")
            )),
            "picture" => picture_result(),
            "ask_name" | "ask_to_visit" | "summarize" | "list_roots" => self.ask(request).await?,
            "report" => self.tasks.start(request),
            "bump" => self.count(self.counter.fetch_add(1, Relaxed) + 1),
            "reset" => {
                self.counter.store(0, Relaxed);
                self.count(0)
            }
            "toggle_extra" | "extra" => {
                let had = self.has_extra.fetch_not(Relaxed);
                let _ = self.changes.send(Change::List(ListKind::Tools));
                text_result(if had {
                    "The tool extra is gone."
                } else {
                    "The tool extra is listed now."
                })
            }
            "fail" => failure("This tool always fails."),
            name => return Err(Halt::invalid(&format!("there is no tool {name}"))),
        })
    }

    fn count(&self, value: u64) -> JsonBuf {
        let _ = self.changes.send(Change::Resource(COUNTER.into()));
        text_result(&format!("The counter is {value}."))
    }

    async fn ask(&self, request: &Request) -> Result<JsonBuf, Halt> {
        let tool = request.params.get("name").text();
        let [name, params, needs] = self
            .catalog
            .get("questions")
            .get(&tool)
            .pick(["method", "params", "needs"]);
        let name = name.text();
        let needs = needs.text();
        let (capability, mode) = needs.split_once('.').unwrap_or((&needs, ""));
        let declared = request.capability(capability);
        let needed = if mode.is_empty() {
            declared.view()
        } else {
            declared.get(mode)
        };
        if !needed.exists() {
            return Ok(failure(&format!("This needs a client with {needs}.")));
        }
        let mut params = Object::copy(params, &[]);
        if let Some(text) = request.argument("text").as_str() {
            params.push("messages", [message("user", &text)]);
        }
        if mode == "url" && !request.is_modern() {
            params.push("elicitationId", "visit");
        }
        let answer = request.ask(&name, params.to_json()).await?;
        Ok(text_result(&retell(&tool, answer.view())))
    }

    fn read(&self, uri: &str) -> Result<JsonBuf, Halt> {
        let text = match (uri, uri.strip_prefix(GREETING)) {
            (_, Some(name)) => format!(
                "Hello, {}!",
                percent_encoding::percent_decode_str(name).decode_utf8_lossy()
            ),
            (COUNTER, _) => object! { "count" => self.counter.load(Relaxed) }.to_string(),
            _ => self
                .catalog
                .get("texts")
                .get(uri)
                .as_string()
                .ok_or_else(|| Halt::invalid(&format!("there is no resource {uri}")))?,
        };
        let listed = self
            .catalog
            .get("resources")
            .items()
            .find(|resource| resource.get("uri").is(uri))
            .unwrap_or_default();
        let of_skill = uri.starts_with("skill:").then(|| "text/markdown".into());
        let kind = listed.get("mimeType").as_str().or(of_skill);
        let content = object! { "uri" => uri, "mimeType" => kind, "text" => text };
        Ok(object! { "contents" => [content] })
    }
}

/// What a tool that asked a question says of the answer.
fn retell(tool: &str, answer: Json<'_>) -> String {
    let [action, content] = answer.pick(["action", "content"]);
    match tool {
        "ask_name" if action.is("accept") => format!("Hello, {}!", content.get("name").text()),
        "summarize" => {
            let said = content.get("text").as_str().unwrap_or(content.text());
            format!("The model said: {said}")
        }
        "list_roots" => answer.to_string(),
        _ => format!("You chose to {}.", action.text()),
    }
}

fn prompt(request: &Request) -> Result<JsonBuf, Halt> {
    if !request.params.get("name").is("happy") {
        return Err(Halt::invalid("there is no such prompt"));
    }
    let action = request
        .argument("action")
        .as_str()
        .unwrap_or("smile".into());
    let line = format!("If you're happy and you know it, {action}!");
    Ok(object! { "messages" => [message("user", &line), message("assistant", "Gladly.")] })
}

fn plan_trip(request: &Request) -> JsonBuf {
    let stops = request.argument("stops").items();
    let nights: f64 = stops.filter_map(|stop| stop.get("nights").as_f64()).sum();
    let itinerary = request.params.get("arguments");
    let plan = object! { "nights" => nights as u64, "itinerary" => itinerary };
    object! { "content" => [text_block(&plan.to_string())], "structuredContent" => plan }
}

async fn find_trains(request: &Request) -> JsonBuf {
    let wanted = request.argument("to");
    let cities = ["Bergen", "Stavanger", "Trondheim"].into_iter().cycle();
    let train = |(number, city): (u64, &str)| {
        object! {
            "id" => 601 + number,
            "name" => format!("{city} {}", if number % 4 == 0 { "Express" } else { "Regional" }),
            "leaves" => format!("{:02}:{:02}", 5 + number / 2, number % 2 * 30 + number * 7 % 25),
            "price" => 249 + number * 37 % 11 * 50,
            "seats" => number * 53 % 90,
            "has_cafe" => number % 4 < 2,
        }
    };
    let timetable = (0..36)
        .zip(cities)
        .filter(|(_, city)| !wanted.exists() || wanted.is(city));
    let trains: Vec<JsonBuf> = timetable.map(train).collect();
    request
        .log(LogLevel::Warning, "prices are from yesterday")
        .await;
    text_result(&object! { "from" => "Oslo", "trains" => trains }.to_string())
}

async fn slow(request: &Request, steps: u64, step_ms: u64) -> JsonBuf {
    for step in 1..=steps {
        tokio::time::sleep(Duration::from_millis(step_ms)).await;
        request.progress(step, steps, &format!("step {step}")).await;
        let level = if step == steps {
            LogLevel::Warning
        } else {
            LogLevel::Info
        };
        request.log(level, &format!("finished step {step}")).await;
    }
    text_result(&format!("Done after {steps} steps."))
}

fn picture_result() -> JsonBuf {
    let data = encode_base64(&picture());
    let image = object! { "type" => "image", "mimeType" => "image/png", "data" => data };
    let link = object! { "type" => "resource_link", "uri" => "demo://readme", "name" => "readme" };
    object! { "content" => [text_block("A picture, and a link to follow:"), image, link] }
}

/// A sun over the sea.
fn picture() -> Vec<u8> {
    let image = image::RgbImage::from_fn(192, 96, |x, y| {
        match (x.abs_diff(96).pow(2) + y.abs_diff(60).pow(2), y as u8) {
            (_, y @ 64..) => image::Rgb([20, 190 - y, 230 - y]),
            (..900, _) => image::Rgb([255, 220, 90]),
            (_, y) => image::Rgb([120 + 2 * y, 70 + y, 160 - y]),
        }
    });
    let mut png = Cursor::new(Vec::new());
    let _ = image.write_to(&mut png, image::ImageFormat::Png);
    png.into_inner()
}

fn message(role: &str, text: &str) -> JsonBuf {
    object! { "role" => role, "content" => text_block(text) }
}

fn text_block(text: &str) -> JsonBuf {
    object! { "type" => "text", "text" => text }
}

pub(super) fn text_result(text: &str) -> JsonBuf {
    object! { "content" => [text_block(text)] }
}

fn failure(text: &str) -> JsonBuf {
    object! { "content" => [text_block(text)], "isError" => true }
}
