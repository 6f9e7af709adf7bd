//! Logins against an issuer on loopback. The conformance suite covers the many forms of discovery.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::json;

use crate::support::mock::*;
use crate::support::*;

/// A server and its issuer. Only the latest tokens are good, so each refresh token works once.
pub fn guarded(generation: Arc<AtomicUsize>) -> Mock {
    slowly_refreshing(generation, Duration::ZERO)
}

fn slowly_refreshing(generation: Arc<AtomicUsize>, pause: Duration) -> Mock {
    let expired = Arc::new(AtomicUsize::new(0));
    Mock::start(move |asked, _| {
        let origin = asked.0.url.origin().ascii_serialization();
        let document = |value: serde_json::Value| Answer::new(200, JSON, value);
        match asked.0.url.path() {
            "/.well-known/oauth-protected-resource/mcp" => document(
                json!({"resource": format!("{origin}/mcp"), "authorization_servers": [format!("{origin}/tenant")]}),
            ),
            "/.well-known/oauth-authorization-server/tenant" => document(json!({
                "issuer": format!("{origin}/tenant"), "authorization_endpoint": format!("{origin}/authorize"), "token_endpoint": format!("{origin}/token"),
                "registration_endpoint": format!("{origin}/register"), "code_challenge_methods_supported": ["S256"], "response_types_supported": ["code"]
            })),
            "/register" => document(
                json!({"client_id": "registered", "client_secret": "planted-client-secret", "redirect_uris": asked.body()["redirect_uris"]}),
            ),
            "/token"
                if asked.parameter("grant_type") == "refresh_token"
                    && asked.parameter("refresh_token")
                        != format!("planted-refresh-{}", expired.load(SeqCst)) =>
            {
                Answer::new(400, JSON, json!({"error": "invalid_grant"}))
            }
            "/token" => {
                if asked.parameter("grant_type") == "refresh_token" {
                    std::thread::sleep(pause);
                }
                let number = generation.fetch_add(1, SeqCst) + 1;
                expired.store(number, SeqCst);
                document(
                    json!({"access_token": format!("planted-access-{number}"), "refresh_token": format!("planted-refresh-{number}"), "token_type": "Bearer"}),
                )
            }
            "/mcp"
                if asked.header("authorization")
                    == format!("Bearer planted-access-{}", generation.load(SeqCst)) =>
            {
                asked.usual()
            }
            "/mcp" => Answer::new(401, JSON, "").with("www-authenticate", "Bearer"),
            _ => Answer::new(404, JSON, ""),
        }
    })
}

/// Where the issuer would send the browser after `authorization`.
pub fn redirect_for(authorization: &str) -> String {
    let url = url::Url::parse(authorization).unwrap();
    let parameter = |name: &str| {
        url.query_pairs()
            .find(|(given, _)| given == name)
            .unwrap()
            .1
            .into_owned()
    };
    format!(
        "{}?code=planted-code-1&state={}",
        parameter("redirect_uri"),
        parameter("state")
    )
}

/// Logs in as a person without a browser on this machine does: by pasting the redirect.
fn log_in(home: &Home, mock: &Mock) {
    let mut command = home.command(&words(&format!(
        "login {}/mcp --record login.jsonl",
        mock.origin
    )));
    let mut login = Background(
        command
            .env("BROWSER", "no-such-browser")
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let mut said = BufReader::new(login.0.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let redirect = redirect_for(&said.find(|line| line.starts_with("http")).unwrap());
    std::io::Write::write_all(
        &mut login.0.stdin.take().unwrap(),
        format!("{redirect}\n").as_bytes(),
    )
    .unwrap();
    assert!(said.last().unwrap().starts_with("logged in"));
    assert!(login.0.wait().unwrap().success());
}

#[test]
fn a_command_without_a_terminal_names_login_and_works_after_it() {
    let (home, mock) = (Home::new(), guarded(Arc::default()));
    let call = format!("call t -v --url {}/mcp", mock.origin);
    home.run(&call).fails(3, "mcp-tui login");
    assert_eq!(mock.requests().len(), 1);

    log_in(&home, &mock);
    assert!(!home.run(&call).prints("called").err.contains("planted"));
    assert!(
        home.read("login.jsonl").contains("/token")
            && !home.read("login.jsonl").contains("planted")
    );
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(
            &home
                .path(".local/state/mcp-tui/credentials.json")
                .metadata()
                .unwrap()
        ) & 0o777,
        0o600
    );

    home.run(&format!("logout {}/mcp", mock.origin))
        .says("logged out");
    home.run(&call).fails(3, "mcp-tui login");
}

#[test]
fn copies_that_refresh_at_once_all_keep_the_login() {
    let generation = Arc::new(AtomicUsize::new(0));
    let (home, mock) = (Home::new(), guarded(generation.clone()));
    log_in(&home, &mock);
    generation.fetch_add(1, SeqCst);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                home.run(&format!("call t --url {}/mcp", mock.origin))
                    .prints("called")
                    .code
            });
        }
    });
    assert_eq!(mock.count("POST /token"), 2);
}

#[test]
fn a_refresh_that_outlasts_its_command_keeps_the_login() {
    let generation = Arc::new(AtomicUsize::new(0));
    let mock = slowly_refreshing(generation.clone(), Duration::from_millis(1500));
    let home = Home::new();
    log_in(&home, &mock);
    generation.fetch_add(1, SeqCst);
    let call = format!("call t --url {}/mcp", mock.origin);
    assert_ne!(home.run(&format!("{call} --timeout 0.7")).code, 0);
    home.run(&call).prints("called");
    assert_eq!(mock.count("POST /token"), 2);
}

#[test]
fn the_client_can_log_in_as_itself() {
    let mock = guarded(Arc::default());
    Home::new()
        .run(&format!(
            "call t --client-credentials --client-id me --client-secret s3cret --url {}/mcp",
            mock.origin
        ))
        .prints("called");
    assert!(
        mock.requests()
            .iter()
            .any(|asked| asked.parameter("grant_type") == "client_credentials")
    );
}

#[test]
fn a_stored_login_serves_only_the_identity_that_it_was_made_for() {
    let (home, mock) = (Home::new(), guarded(Arc::default()));
    for (options, tokens) in [
        ("--client-id me --client-secret one", 1),
        ("--client-id me --client-secret one", 1),
        ("--client-id me --client-secret two", 2),
        ("--client-id you --client-secret two", 3),
        ("--client-id you --client-secret two --scope admin", 4),
        ("--client-id you --client-secret two --scope admin", 4),
    ] {
        home.run(&format!(
            "call t --client-credentials {options} --url {}/mcp",
            mock.origin
        ))
        .prints("called");
        assert_eq!(mock.count("POST /token"), tokens, "{options}");
    }
}

#[test]
fn logging_in_again_registers_again_in_case_the_issuer_has_forgotten() {
    let (home, mock) = (Home::new(), guarded(Arc::default()));
    log_in(&home, &mock);
    log_in(&home, &mock);
    assert_eq!(mock.count("POST /register"), 2);
}

#[test]
fn a_refusal_that_names_no_scheme_is_told_in_the_servers_words() {
    let mock = Mock::start(|_, _| Answer::new(401, "text/plain", "API key expired"));
    Home::new()
        .run(&format!(
            "info -H 'X-Api-Key: old' --url {}/mcp",
            mock.origin
        ))
        .fails(3, "API key expired");
}

#[test]
fn tokens_in_an_answer_of_any_shape_are_masked() {
    for body in [
        "access_token=planted-token&scope=a",
        r#"{"user":{"access_token":"planted-token"}}"#,
    ] {
        let mock = Mock::start(move |asked, _| match asked.0.url.path() {
            "/token" => Answer::new(200, JSON, body),
            "/mcp" => Answer::new(401, JSON, "").with("www-authenticate", "Bearer"),
            _ => Answer::new(404, JSON, ""),
        });
        let (home, client) = (
            Home::new(),
            "--client-credentials --client-id me --client-secret s",
        );
        home.run(&format!(
            "info --record r.jsonl {client} --url {}/mcp",
            mock.origin
        ))
        .fails(3, "could not get a token");
        assert!(
            home.read("r.jsonl").contains("access_token")
                && !home.read("r.jsonl").contains("planted")
        );
    }
}

#[test]
fn a_refused_header_of_the_users_own_starts_no_login() {
    let mock = guarded(Arc::default());
    let ran = Home::new().run(&format!(
        "call t -H 'Authorization: Bearer planted-by-hand' --url {}/mcp?api_key=planted-in-url",
        mock.origin
    ));
    assert!(!ran.fails(3, "401").err.contains("planted"));
    let asked: Vec<String> = mock.requests().iter().map(Asked::what).collect();
    assert_eq!(asked, ["server/discover", "initialize"]);
}
