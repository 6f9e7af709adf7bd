//! The command line that repeats a call.

use std::path::PathBuf;

use crate::client::{Call, Options, ProtocolChoice};
use crate::config::Server;
use crate::json::{Encode, Json, JsonBuf, Kind, Object};
use crate::protocol::method;
use crate::text;
use crate::traffic::{MASK, Secrets, is_plain_setting, variable_holding};
use crate::transport::{Assertion, Launch, LoginOptions, Remote, Target};

/// The line, quoted for a POSIX shell, with its secrets masked. With `force` it also repeats
/// arguments that break the schema.
pub fn call_line(
    server: &Server,
    options: &Options,
    call: &Call,
    force: bool,
    secrets: &Secrets,
) -> String {
    server.target.register_secrets(secrets);
    let [name, arguments, meta] = call.params.view().pick(["name", "arguments", "_meta"]);
    secrets.add_arguments(&name.text(), arguments);
    let mut line = Line {
        words: Vec::new(),
        secrets,
    };
    if let Target::Command(launch) = &server.target {
        line.add_withheld(launch);
    }
    line.add("mcp-tui");
    line.add_call(call, force);
    line.add_meta(Object::merge(options.meta.view(), meta).to_json());
    line.add_options(options);
    match &server.target {
        _ if server.is_demo() => line.add("--demo"),
        Target::Command(launch) => line.add_launch(launch),
        Target::Remote(remote) => line.add_remote(remote),
        Target::Session(kept) => line.add_option("--session", &kept.name),
    }
    line.words.join(" ")
}

struct Line<'a> {
    /// Each is masked and then quoted.
    words: Vec<String>,
    secrets: &'a Secrets,
}

impl Line<'_> {
    fn add(&mut self, word: &str) {
        self.words
            .push(text::shell_line([self.secrets.mask_text(word)]));
    }

    fn add_if(&mut self, is_set: bool, flag: &str) {
        if is_set {
            self.add(flag);
        }
    }

    fn add_option(&mut self, name: &str, value: &str) {
        self.add(name);
        self.add(value);
    }

    fn add_given(&mut self, name: &str, value: Option<impl ToString>) {
        if let Some(value) = value {
            self.add_option(name, &value.to_string());
        }
    }

    fn add_path(&mut self, name: &str, path: Option<&PathBuf>) {
        self.add_given(name, path.map(|path| path.to_string_lossy()));
    }

    /// A secret is known by its member's name, so JSON is masked before it is taken apart.
    fn masked(&self, json: &JsonBuf) -> JsonBuf {
        self.secrets.add_arguments("", json.view());
        self.secrets.mask_json(json.view())
    }

    fn add_call(&mut self, call: &Call, force: bool) {
        let params = self.masked(&call.params);
        let [name, uri, arguments] = params.view().pick(["name", "uri", "arguments"]);
        let reads_as_option = name.text().starts_with('-') || uri.text().starts_with('-');
        let command = match &*call.method {
            method::CALL_TOOL => "call",
            method::GET_PROMPT => "prompt",
            method::READ_RESOURCE => "read",
            _ => "send",
        };
        if let Some(delivery) = call.delivery {
            self.add_option("listen", &format!("--event={}", name.text()));
            self.add_arguments(arguments);
            self.add_option("--delivery", &delivery.to_string());
        } else if command == "send" || reads_as_option {
            self.add_option("send", &call.method);
            self.add_if(params.view().exists(), &params.to_string());
        } else if command == "read" {
            self.add_option(command, &uri.text());
        } else {
            self.add_option(command, &name.text());
            self.add_arguments(arguments);
            self.add_if(force, "--force");
            self.add_if(call.as_task, "--task");
        }
    }

    /// They are masked already, and masking them again could touch their names.
    fn add_arguments(&mut self, arguments: Json<'_>) {
        for word in argument_words(arguments) {
            self.words.push(text::shell_line([word]));
        }
    }

    fn add_meta(&mut self, meta: JsonBuf) {
        for (key, value) in self.masked(&meta).view().members() {
            self.add_option("--meta", &format!("{}={value}", key.text()));
        }
    }

    fn add_options(&mut self, options: &Options) {
        for root in &options.roots {
            self.add_path("--root", Some(&root.path));
        }
        if let ProtocolChoice::Only(revision) = options.protocol {
            self.add_option("--protocol", &revision.to_string());
        }
        for capability in &options.without {
            self.add_option("--without", &word_for(capability));
        }
        let defaults = Options::new(options.folders.clone());
        let profile = options.profile.as_ref().map(|profile| &profile.id);
        self.add_given("--as", profile);
        self.add_given("--webhook-url", options.webhook_url.as_ref());
        self.add_given("--webhook-port", options.webhook_port);
        self.add_given("--client-name", options.client_name.as_ref());
        self.add_given("--client-version", options.client_version.as_ref());
        if options.elicit != defaults.elicit {
            self.add_option("--elicit", &word_for(&options.elicit));
        }
        if !options.sampling_command.is_empty() {
            let words: Vec<&str> = options
                .sampling_command
                .iter()
                .map(String::as_str)
                .collect();
            let command = text::shell_line(self.secrets.add_command(&words));
            self.add_option("--sampling-command", &command);
        }
    }

    /// Adds a variable or header. Whatever its name, its value is written out only if it is plainly
    /// no secret. Otherwise the shell's variable that holds it stands for it, or else a mask.
    fn add_setting(&mut self, option: &str, name: &str, link: &str, value: &str) {
        self.add(option);
        let start = format!("{name}{link}");
        if is_plain_setting(name, value) {
            self.add(&format!("{start}{value}"));
            return;
        }
        let token = value.strip_prefix("Bearer ").unwrap_or(value);
        if let Some(variable) = variable_holding(token, name) {
            let start = start + &value[..value.len() - token.len()];
            self.words
                .push(format!("{}\"${variable}\"", text::shell_line([start])));
        } else {
            self.words.push(text::shell_line([start + MASK]));
        }
    }

    /// No option of ours keeps a single variable from a server, so `env` does.
    fn add_withheld(&mut self, launch: &Launch) {
        self.add_if(!launch.withheld.is_empty(), "env");
        for name in &launch.withheld {
            self.add_option("-u", &name.to_string_lossy());
        }
    }

    fn add_launch(&mut self, launch: &Launch) {
        for (name, value) in &launch.env {
            self.add_setting("-e", name, "=", value);
        }
        self.add_path("--cwd", launch.cwd.as_ref());
        self.add_if(launch.clean_env, "--clean-env");
        self.add("--");
        let command = self.secrets.add_command(&launch.words());
        self.words.push(text::shell_line(command));
    }

    fn add_remote(&mut self, remote: &Remote) {
        self.add_option("--url", remote.url.as_str());
        for (name, value) in &remote.headers {
            self.add_setting("-H", name, ": ", value);
        }
        self.add_given("--transport", remote.transport);
        self.add_path("--cacert", remote.tls.ca.as_ref());
        self.add_path("--cert", remote.tls.certificate.as_ref());
        self.add_path("--key", remote.tls.key.as_ref());
        self.add_if(remote.omits_event_stream, "--no-event-stream");
        self.add_login(&remote.login);
        self.add_if(remote.tls.insecure, "--insecure");
    }

    /// A client's secret is left out: the stored login serves, or MCP_TUI_CLIENT_SECRET gives it.
    fn add_login(&mut self, login: &LoginOptions) {
        let callback_url = login.callback_url.as_ref().map(|url| &url.text);
        self.add_given("--client-id", login.client_id.as_ref());
        self.add_given("--client-metadata-url", login.client_metadata_url.as_ref());
        self.add_given("--callback-url", callback_url);
        self.add_given("--resource", login.resource.as_ref());
        for (name, value) in &login.parameters {
            self.add_option("--login-param", &format!("{name}={value}"));
        }
        for scope in &login.scopes {
            self.add_option("--scope", scope);
        }
        if let Some((path, algorithm)) = &login.signing_key {
            self.add_path("--signing-key", Some(path));
            self.add_option("--signing-algorithm", algorithm);
        }
        match &login.assertion {
            Some(Assertion::Workload(file)) => self.add_path("--workload-jwt", Some(file)),
            Some(Assertion::Enterprise(provider)) => {
                self.add_option("--idp", &provider.issuer);
                self.add_option("--idp-client-id", &provider.client_id);
                self.add_path("--idp-token", provider.id_token.as_ref());
            }
            None => {}
        }
        self.add_if(login.dpop, "--dpop");
        self.add_if(login.assume_pkce, "--assume-pkce");
        self.add_if(login.client_credentials, "--client-credentials");
    }
}

fn word_for(value: &impl clap::ValueEnum) -> String {
    value
        .to_possible_value()
        .map(|value| value.get_name().to_owned())
        .unwrap_or_default()
}

fn argument_words(arguments: Json<'_>) -> Vec<String> {
    let is_plain = |name: &str| {
        name.starts_with(char::is_alphabetic)
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "_-".contains(c))
    };
    if arguments.exists()
        && (arguments.kind() != Kind::Object
            || !arguments.members().all(|(name, _)| is_plain(&name.text())))
    {
        return vec!["--args".into(), arguments.to_string()];
    }
    // Text that a schema could read as another type goes as JSON, and so does text that decoding
    // may have changed.
    let is_only_text = |text: &std::borrow::Cow<'_, str>| {
        Json::parse(text.as_bytes()).is_err()
            && !text.contains(|c| text::is_hidden(c) || c == char::REPLACEMENT_CHARACTER)
    };
    let word = |(name, value): (Json<'_>, Json<'_>)| match value.as_str().filter(is_only_text) {
        Some(text) => format!("{}={text}", name.text()),
        None => format!("{}:={value}", name.text()),
    };
    arguments.members().map(word).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::object;
    use crate::store::Folders;

    fn line_for(target: Target) -> String {
        let options = Options::new(Folders {
            config: "".into(),
            state: "".into(),
        });
        let call = Call::new(method::CALL_TOOL, object! { "name" => "t" });
        call_line(
            &Server::unnamed(target),
            &options,
            &call,
            false,
            &Secrets::default(),
        )
    }

    #[test]
    fn the_options_without_which_a_server_cannot_be_reached_are_repeated() {
        let mut remote = Remote::parse("https://example.com/mcp").unwrap();
        remote.omits_event_stream = true;
        remote.login.resource = Some(String::new());
        remote.login.parameters = vec![("prompt".into(), "consent".into())];
        assert_eq!(
            line_for(remote.into()),
            "mcp-tui call t --url https://example.com/mcp --no-event-stream --resource '' \
             --login-param prompt=consent"
        );
    }

    #[test]
    fn a_variable_goes_by_name_unless_it_is_plain_and_a_withheld_one_stays_withheld() {
        // Cargo gives a test this variable.
        let held = env!("CARGO_PKG_DESCRIPTION");
        let env = [
            ("MODE", "fast"),
            ("PORT", "80"),
            ("X", "acme-7"),
            ("MY_TOKEN", "abc"),
            ("ABOUT", held),
        ];
        let launch = Launch {
            env: env.map(|(name, value)| (name.into(), value.into())).into(),
            withheld: vec!["AWS_PROFILE".into()],
            ..Launch::new(&["server".into()])
        };
        assert_eq!(
            line_for(Target::Command(launch)),
            "env -u AWS_PROFILE mcp-tui call t -e MODE=fast -e PORT=80 -e 'X=[masked]' \
             -e 'MY_TOKEN=[masked]' -e ABOUT=\"$CARGO_PKG_DESCRIPTION\" -- server"
        );
    }
}
