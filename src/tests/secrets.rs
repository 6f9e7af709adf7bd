//! A secret that is planted in a generated target or call reaches no file and no copy.

use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::select;

use crate::args::call_line;
use crate::client::{Call, Options};
use crate::config::Server;
use crate::json::{Encode, Json, JsonBuf, object};
use crate::protocol::{ListKind, message, method};
use crate::store::history::History;
use crate::store::saved_calls::{self, SavedCall};
use crate::store::{Folders, recent};
use crate::text;
use crate::traffic::{Channel, Entry, Secrets, recording};
use crate::transport::{Exchange, Launch, Remote, Request, Target, as_curl};

/// Every planted secret holds this, and no escaping changes it.
const CORE: &str = "q7Z";

#[derive(Clone, Debug)]
struct Planted {
    target: Target,
    arguments: JsonBuf,
    /// What the server repeats in its answer and on stderr.
    echoed: String,
}

fn token() -> BoxedStrategy<String> {
    let letters = "([a-z][A-Z][0-9]){3}q7Z[A-Za-z0-9]{12,50}";
    prop_oneof![letters, "([a-f][0-9]){6}q7Z[A-Za-z0-9_-]{20,40}"].boxed()
}

/// A token, or a password of any length with some of the `odd` characters.
fn secret(odd: &str) -> BoxedStrategy<String> {
    let password = format!("[a-z]{{0,3}}([a-z][{odd}][a-z]){{0,2}}q7Z([a-z][{odd}][a-z]){{0,2}}");
    prop_oneof![token(), prop::string::string_regex(&password).unwrap()].boxed()
}

fn any_secret() -> BoxedStrategy<String> {
    secret(r##" !"#$%&'()*+,/:;<=>?@\\^`{|}~é😀"##)
}

/// The name of a secret, in any of the usual spellings.
fn name() -> impl Strategy<Value = String> {
    let owner = select(&["", "db ", "github ", "my service "][..]);
    let kinds = [
        "password",
        "api key",
        "access token",
        "client secret",
        "secret access key",
    ];
    (owner, select(kinds.to_vec()), 0..4).prop_map(|(owner, kind, spelling)| {
        let words = format!("{owner}{kind}");
        match spelling {
            0 => heck::AsSnakeCase(words).to_string(),
            1 => heck::AsShoutySnakeCase(words).to_string(),
            2 => heck::AsKebabCase(words).to_string(),
            _ => heck::AsLowerCamelCase(words).to_string(),
        }
    })
}

/// One of the templates, with a name for `NAME` and the secret for `<>` or, as JSON, for `QUOTED`;
/// and the secret.
fn filled(
    templates: &'static [&'static str],
    secret: BoxedStrategy<String>,
) -> BoxedStrategy<(String, String)> {
    (select(templates), name(), secret)
        .prop_map(|(template, name, secret)| {
            let text = template
                .replace("NAME", &name)
                .replace("QUOTED", &secret.to_json().to_string())
                .replace("<>", &secret);
            (text, secret)
        })
        .boxed()
}

/// A text with a secret somewhere in it, as both commands and arguments hold them.
fn text_with_secret() -> BoxedStrategy<(String, String)> {
    let logins = &[
        "postgres://app:<>@db:5432/x",
        "redis://:<>@h",
        "app:<>@tcp(h:3306)/x",
    ];
    let bare = &[
        "host=db NAME=<> dbname=x",
        "https://h.test/x?a=1&NAME=<>&b=2",
        "jdbc:mysql://h/x?NAME=<>",
        "cd /srv && NAME=<> node x.js",
        "node x.js --NAME=<> --port 1",
    ];
    let tokens = &[
        "curl -H 'Authorization: Bearer <>' h",
        "node x.js --NAME <>",
        "a: 1\nNAME: <>\n",
        "https://mcp.h.test/api/s/<>/mcp",
        "https://<>@h.test/x.git",
    ];
    prop_oneof![
        filled(logins, secret("!$%&*+/;=é")),
        filled(bare, secret("!$*+/@é")),
        filled(&["Server=db;NAME=<>;Encrypt=true"], secret(" !#$%&*+,/=@é")),
        filled(&[r#"{"a":1,"NAME":QUOTED}"#], secret(r#"!"$&'/;\\é😀"#)),
        filled(tokens, token()),
        filled(
            &["see <>."],
            "(ghp_|xoxb-|sk-ant-)q7Z[A-Za-z0-9]{33}".boxed()
        ),
    ]
    .boxed()
}

fn in_command() -> impl Strategy<Value = (Target, String)> {
    // A tab stands between words.
    let named = &[
        "--NAME=<>",
        "--NAME\t<>",
        "-NAME\t<>",
        "-e\tNAME=<>",
        "--env=NAME=<>",
        "--header\tX-NAME: <>",
        "--header=Authorization: Bearer <>",
    ];
    let nested = (select(&["", "-c\t", "--config="][..]), text_with_secret())
        .prop_map(|(option, (text, secret))| (format!("{option}{text}"), secret));
    let unnamed = filled(&["<>", "-e\tANYTHING=<>", "--key\t<>"], token());
    prop_oneof![filled(named, any_secret()), nested, unnamed].prop_map(|(line, secret)| {
        let line = format!("docker\trun\t{line}\timage");
        let words: Vec<String> = line.split('\t').map(str::to_owned).collect();
        (Target::Command(Launch::new(&words)), secret)
    })
}

fn in_url() -> impl Strategy<Value = (Target, String)> {
    let named = &["https://me:<>@h.test/mcp", "https://h.test/mcp?NAME=<>&a=1"];
    let unnamed = &[
        "https://h.test/s/<>",
        "wss://<>@h.test/",
        "https://h.test/?code=<>",
    ];
    prop_oneof![filled(named, secret("!$*@")), filled(unnamed, token())]
        .prop_map(|(url, secret)| (Remote::parse(&url).unwrap().into(), secret))
}

/// A variable or header, whose name need not say anything.
fn in_setting() -> impl Strategy<Value = (Target, String)> {
    let named = (name(), secret("!$&'/;=@"));
    (prop_oneof![named, ("X[A-Z]{3}", token())], any::<bool>()).prop_map(
        |((name, secret), is_header)| {
            let settings = vec![(name, secret.clone())];
            let target = if is_header {
                let remote = Remote::parse("https://h.test/mcp").unwrap();
                Remote {
                    headers: settings,
                    ..remote
                }
                .into()
            } else {
                Target::Command(Launch {
                    env: settings,
                    ..Launch::new(&["server".into()])
                })
            };
            (target, secret)
        },
    )
}

fn in_arguments() -> impl Strategy<Value = (JsonBuf, String)> {
    let named = &[
        r#"{"NAME":QUOTED}"#,
        r#"{"a": [{"b": {"NAME": QUOTED}}], "c": 1}"#,
        r#"{"NAME":["other",QUOTED]}"#,
        r#"{"env":[{"name":"NAME","value":QUOTED}]}"#,
        r#"{"args":["run","--NAME",QUOTED]}"#,
        r#"{"pin":QUOTED}"#,
    ];
    let nested = text_with_secret()
        .prop_map(|(text, secret)| (object! { "text" => text }.to_string(), secret));
    let likely = filled(
        &[r#"{"token":"<>"}"#, r#"{"headers":{"Cookie":"a=b; c=<>"}}"#],
        token(),
    );
    prop_oneof![filled(named, any_secret()), nested, likely]
        .prop_map(|(json, secret)| (JsonBuf::parse(json).unwrap(), secret))
}

fn planted() -> impl Strategy<Value = Planted> {
    let in_target = prop_oneof![3 => in_command(), 1 => in_url(), 1 => in_setting()]
        .prop_map(|(target, secret)| (target, object! { "a" => 1 }, secret));
    let in_call = in_arguments().prop_map(|(arguments, secret)| {
        (
            Remote::parse("https://h.test/mcp").unwrap().into(),
            arguments,
            secret,
        )
    });
    prop_oneof![in_target, in_call].prop_map(|(target, arguments, secret)| {
        // A short secret is masked only beside its name.
        let echoed = if secret.chars().count() > 20 {
            secret
        } else {
            String::new()
        };
        Planted {
            target,
            arguments,
            echoed,
        }
    })
}

/// The entries of a session in which the planted call is made.
fn traffic(planted: &Planted, call: &Call, secrets: &Secrets) -> Vec<Entry> {
    let list = br#"{"id":1,"result":{"tools":[{"name":"t",
        "inputSchema":{"properties":{"pin":{"writeOnly":true}}}}]}}"#;
    let request = message::request(2, method::CALL_TOOL, call.params.clone());
    let said = format!("refused {} for {}", planted.echoed, planted.arguments);
    let answer = object! { "id" => 2, "result" => object! { "text" => said } };
    let mut entries = vec![
        planted.target.starting(0, planted.target.transport()),
        Entry::new(0, Channel::Received, list[..].into()),
        Entry::new(0, Channel::Sent, request.bytes().clone()),
        Entry::new(0, Channel::Received, answer.bytes().clone()),
        Entry::new(0, Channel::Stderr, said.into()),
    ];
    if let Some(remote) = planted.target.remote() {
        let headers = remote
            .headers
            .iter()
            .map(|(name, value)| (&**name, &**value));
        let mut post = Request::new(http::Method::POST, remote.http_url())
            .with(headers)
            .unwrap();
        post.body = request.bytes().clone();
        let exchange = Exchange {
            request: &post,
            response: Err(format!("cannot reach {}", remote.url)),
            elapsed: Duration::ZERO,
        };
        entries.push(exchange.entry(0, secrets));
    }
    entries
}

/// Writes the history, the recent targets and a saved call.
fn store(folders: &Folders, server: &Server, arguments: Json<'_>, secrets: &Secrets) {
    let history = History {
        folders: folders.clone(),
        server: server.history_name(),
    };
    history
        .add(method::CALL_TOOL, "t", arguments, secrets)
        .unwrap();
    assert_eq!(history.load().unwrap().len(), 1);
    let facts = server.target.facts().to_json();
    recent::add(folders, facts.clone()).unwrap();
    let named = saved_calls::name_secrets("t", arguments, secrets);
    let edit = saved_calls::Edit::Put(SavedCall::new("saved", ListKind::Tools, "t", named));
    saved_calls::edit(folders, &folders.state.join("calls.json"), edit, facts).unwrap();
}

/// The text of all that a session writes and copies.
fn kept(planted: &Planted) -> String {
    let home = tempfile::tempdir().unwrap();
    let folders = Folders {
        config: home.path().into(),
        state: home.path().into(),
    };
    let server = Server::unnamed(planted.target.clone());
    let arguments = planted.arguments.view();
    let call = Call::new(
        method::CALL_TOOL,
        object! { "name" => "t", "arguments" => arguments },
    );
    let secrets = Secrets::default();
    server.target.register_secrets(&secrets);

    let mut kept = Vec::new();
    for entry in traffic(planted, &call, &secrets) {
        secrets.observe(&entry);
        recording::write(&entry, &secrets, &mut kept).unwrap();
        if entry.channel == Channel::Http {
            kept.extend(as_curl(Json::checked(&secrets.mask(&entry.bytes))).bytes());
        }
    }
    let line = call_line(
        &server,
        &Options::new(folders.clone()),
        &call,
        false,
        &secrets,
    );
    assert_eq!(
        text::command_words(&line).unwrap()[..3],
        ["mcp-tui", "call", "t"]
    );
    kept.extend(line.bytes().chain(server.target.label().bytes()));

    store(&folders, &server, arguments, &secrets);
    for file in std::fs::read_dir(home.path()).unwrap() {
        kept.extend(std::fs::read(file.unwrap().path()).unwrap());
    }
    String::from_utf8(kept).unwrap()
}

proptest! {
    #![proptest_config(super::seeded(600))]

    #[test]
    fn a_planted_secret_reaches_no_file_and_no_copy(planted in planted()) {
        let given = format!("{:?} {}", planted.target, planted.arguments);
        prop_assert!(given.contains(CORE), "nothing was planted in {given}");
        let kept = kept(&planted);
        prop_assert!(!kept.contains(CORE), "{kept}");
    }
}
