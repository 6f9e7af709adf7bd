//! Plugins, opencode, Copilot CLI and the registry; and the keys beyond a command or URL.

use serde_json::{Value, json};

use crate::support::*;

/// A home whose `bin` has these programs. Each is a server that writes down `$WORD` and its
/// arguments.
fn home_with(programs: &[&str]) -> Home {
    let home = Home::new();
    let report = home.path("report").display().to_string();
    // A link, since a file that was just written may be busy when another test forks.
    let script = format!("{}/tests/support/reporter.sh", env!("CARGO_MANIFEST_DIR"));
    home.write(
        "settings.sh",
        format!("report='{report}'\nserver='{}'\n", scripted_server()),
    );
    std::fs::create_dir(home.path("bin")).unwrap();
    for program in programs {
        std::os::unix::fs::symlink(&script, home.path("bin").join(program)).unwrap();
    }
    home
}

fn run(home: &Home, line: &str, shell: &[(&str, &str)]) -> Ran {
    let path = format!("{}:/usr/bin:/bin", home.path("bin").display());
    let mut command = home.command(&words(line));
    Ran::of(command.env("PATH", path).envs(shell.iter().copied()))
}

/// Starts a server, and gives its `$WORD` and its arguments with the home folder as `HOME`.
fn report(home: &Home, options: &str, shell: &[(&str, &str)]) -> String {
    run(home, &format!("info {options}"), shell).prints("scripted");
    let real = home.path("").canonicalize().unwrap().display().to_string();
    let given = home.path("").display().to_string();
    let report = home.read("report").replace(&real, "HOME");
    report.replace(given.trim_end_matches('/'), "HOME")
}

#[test]
fn a_plugins_servers_stand_at_the_top_and_know_its_folder() {
    let home = home_with(&["notes"]);
    let notes = json!({"command": "notes", "args": ["${CLAUDE_PLUGIN_ROOT}/db"]});
    home.write(
        "plugin/.mcp.json",
        json!({"$schema": "x", "notes": notes}).to_string(),
    );
    let manifest = json!({"name": "p", "author": {"url": "https://a.example"}, "mcpServers": {"notes": notes}});
    home.write("plugin/.claude-plugin/plugin.json", manifest.to_string());
    for file in [".mcp.json", ".claude-plugin/plugin.json"] {
        let options = format!("--config plugin/{file}");
        assert_eq!(report(&home, &options, &[]), "|HOME/plugin/db|");
    }
}

#[test]
fn opencode_has_a_list_for_a_command_and_references_of_its_own() {
    let notes = json!({
        "type": "local",
        "command": ["notes", "{env:SHELF}{env:UNSET}", "${SHELF}", r#"{"a":{"b":"{env:SHELF}"}}"#],
        "environment": {"WORD": "{file:./word}"}
    });
    for (folder, servers) in [
        (".", json!({"notes": notes})),
        (".config/opencode", json!({"servers": {"notes": notes}})),
    ] {
        let home = home_with(&["notes"]);
        home.write(
            &format!("{folder}/opencode.jsonc"),
            json!({"mcp": servers}).to_string(),
        );
        home.write(&format!("{folder}/word"), "filed\n");
        assert_eq!(
            report(&home, "--server notes", &[("SHELF", "top")]),
            r#"filed|top|${SHELF}|{"a":{"b":"top"}}|"#
        );
    }
}

#[test]
fn copilot_cli_is_found_and_expands_as_a_shell_does() {
    for place in [".copilot/mcp-config.json", ".github/mcp.json"] {
        let home = home_with(&["notes"]);
        let env = json!({"WORD": "$SHELF ${SHELF} ${UNSET:-else}"});
        let notes = json!({"type": "local", "command": "notes", "env": env, "tools": ["*"]});
        home.write(place, json!({"mcpServers": {"notes": notes}}).to_string());
        assert_eq!(
            report(&home, "--server notes", &[("SHELF", "top")]),
            "top top else|"
        );
    }
}

#[test]
fn a_tilde_is_the_home_folder_in_vs_code_and_is_named_elsewhere() {
    let home = home_with(&["notes"]);
    let notes = json!({"notes": {"command": "~/bin/notes", "args": ["~", "~/a", "~b", "c=~/d"]}});
    home.write(".vscode/mcp.json", json!({"servers": notes}).to_string());
    assert_eq!(
        report(&home, "--config .vscode/mcp.json", &[]),
        "|HOME|HOME/a|~b|c=~/d|"
    );
    home.write(".mcp.json", json!({"mcpServers": notes}).to_string());
    home.run("info --config .mcp.json")
        .fails(4, "only a shell reads ~");
    home.run("info -- cat '~/notes'")
        .fails(4, "only a shell reads ~");
}

fn registry_file() -> Value {
    let key = json!({"name": "WORD", "isRequired": true, "isSecret": true});
    let mount = json!({"type": "named", "name": "-v", "value": "{from}:/data{x}", "variables": {"from": {"default": "/srv"}}});
    let arguments = json!([
        {"type": "positional", "value": "serve"},
        {"type": "named", "name": "--port", "description": "Where to listen"},
        {"type": "named", "name": "--mode", "default": "fast", "isRequired": true},
        {"type": "named", "name": "--quiet"}
    ]);
    json!({"name": "io.example/notes", "version": "1.2.0", "packages": [
        {"registryType": "npm", "identifier": "@x/notes", "version": "1.2.0", "transport": {"type": "stdio"},
         "environmentVariables": [key], "packageArguments": arguments},
        {"registry_type": "pypi", "identifier": "notes", "version": "1.2.0",
         "environment_variables": [{"name": "WORD", "default": "usual"}]},
        {"registryType": "oci", "identifier": "r.example:5000/notes", "version": "1.2.0",
         "environmentVariables": [key], "runtimeArguments": [mount]},
        {"registryType": "npm", "identifier": "@x/web", "transport": {"type": "streamable-http"}},
        {"registryType": "mcpb", "identifier": "https://r.example/notes.mcpb"}
    ]})
}

#[test]
fn each_package_of_a_server_json_runs_with_its_runner() {
    let home = home_with(&["npx", "uvx", "docker"]);
    home.write("server.json", registry_file().to_string());
    let of = |kind: &str| format!("--config server.json --server notes-{kind}");
    let shell = [("WORD", "mine")];
    assert_eq!(
        report(&home, &of("npm"), &shell),
        "mine|-y|@x/notes@1.2.0|serve|--mode|fast|--quiet|"
    );
    assert_eq!(report(&home, &of("pypi"), &[]), "usual|notes@1.2.0|");
    assert_eq!(
        report(&home, &of("oci"), &shell),
        "mine|run|-i|--rm|-v|/srv:/data{x}|-e|WORD|r.example:5000/notes:1.2.0|"
    );
    for (kind, obstacle) in [
        ("npm", "it needs WORD"),
        ("npm-2", "give --url"),
        ("mcpb", "no package of type"),
    ] {
        run(&home, &format!("info {}", of(kind)), &[]).fails(1, obstacle);
    }
}

#[test]
fn a_remote_of_a_server_json_has_its_url_filled_in() {
    let home = Home::new();
    let (_server, url) = home.listen("serve --http 127.0.0.1:0");
    let remote = json!({"type": "streamable-http", "url": url.replace("127.0.0.1", "{host}"),
        "variables": {"host": {"default": "127.0.0.1"}}, "headers": [{"name": "X-Optional"}]});
    home.write(
        "server.json",
        json!({"name": "io.example/notes", "remotes": [remote]}).to_string(),
    );
    home.run("info --config server.json --server notes")
        .prints("demo");
}

fn scripted(script: Value, mut entry: Value) -> Value {
    entry["command"] = json!(scripted_server());
    entry["args"] = json!([script.to_string()]);
    json!({"notes": entry})
}

#[test]
fn an_entrys_timeout_holds_in_its_clients_unit_unless_the_option_is_given() {
    let home = Home::new();
    let silent = json!({"ping": []});
    let codex = json!({"mcp_servers": scripted(silent.clone(), json!({"tool_timeout_sec": "N"}))});
    home.write(
        "config.toml",
        toml::to_string(&codex).unwrap().replace("\"N\"", "1.5"),
    );
    for (place, key) in [
        (".mcp.json", "timeout"),
        (".mcp-inspector/mcp.json", "requestTimeout"),
    ] {
        let servers = scripted(silent.clone(), json!({key: 1500}));
        home.write(place, json!({"mcpServers": servers}).to_string());
    }
    for place in ["config.toml", ".mcp.json", ".mcp-inspector/mcp.json"] {
        home.run(&format!("send ping --config {place}"))
            .fails(4, "after 1.5 s waiting for ping");
    }
    let slow = scripted(
        json!({"ping": [{"sleep": 300}, {"result": {}}]}),
        json!({"timeout": 1}),
    );
    home.write(".mcp.json", json!({"mcpServers": slow}).to_string());
    home.run("send ping --config .mcp.json")
        .prints("{}")
        .says("timeout is not applied");
    home.write(".gemini/settings.json", home.read(".mcp.json"));
    home.run("send ping --config .gemini/settings.json --timeout 0")
        .prints("{}");
}

#[test]
fn an_entrys_roots_are_offered_and_what_is_not_applied_is_named() {
    let home = Home::new();
    home.write("shelf/book", "");
    let uri = format!("file://{}", home.path("shelf").display());
    let entry = json!({
        "roots": [{"uri": uri}, {"uri": "https://a.example/"}],
        "timeout": 5, "protocolEra": "auto", "oauth": {"tokenUrl": "https://a.example/token"}
    });
    let script =
        json!({"ping": [{"send": {"id": "r", "method": "roots/list"}}], "response": [{"exit": 0}]});
    home.write(
        "c.json",
        json!({"mcpServers": scripted(script, entry)}).to_string(),
    );
    let ran = home.run("send ping --config c.json");
    ran.says("oauth.tokenUrl is not applied")
        .says("timeout is not applied; --timeout")
        .says("the root https://a.example/ is not applied");
    assert!(!ran.err.contains("protocolEra"));
    assert!(
        home.read("seen")
            .contains(&format!(r#""roots":[{{"uri":"{uri}","name":"shelf"}}]"#))
    );
}

#[test]
fn a_file_of_another_kind_is_called_by_its_name_with_what_to_run() {
    let home = Home::new();
    let launch =
        json!({"command": "node", "args": ["${__dirname}/main.js"], "env": {"KEY": "hidden"}});
    let manifest = json!({"manifest_version": "0.3", "author": {"url": "https://a.example"}, "server": {"mcp_config": launch}});
    for (name, contents, kind, advice) in [
        ("c.YAML", "mcpServers: []".into(), "YAML", "-- COMMAND"),
        (
            "dev.json",
            json!({"source": {"path": "s.py"}}).to_string(),
            "FastMCP",
            "fastmcp run dev.json",
        ),
        ("manifest.json", manifest.to_string(), "bundle", "KEY=VALUE"),
        ("notes.mcpb", "PK".into(), "bundle", "unzip"),
        (
            "package.json",
            json!({"name": "n", "repository": {"type": "git", "url": "https://a.example/n.git"}})
                .to_string(),
            "defines no server",
            "mcpServers",
        ),
    ] {
        home.write(name, contents);
        home.run(&format!("servers --config {name}"))
            .fails(1, kind)
            .says(advice);
    }
}

#[test]
fn an_opencode_project_changes_the_users_entry_from_any_folder_in_it() {
    let home = home_with(&["notes"]);
    let notes =
        json!({"command": ["notes", "a"], "environment": {"WORD": "user"}, "enabled": true});
    home.write(
        ".config/opencode/config.json",
        json!({"mcp": {"notes": notes}}).to_string(),
    );
    home.write("project/.git/HEAD", "");
    home.write("project/src/lib.rs", "");
    let in_project = |change: Value| {
        home.write(
            "project/opencode.json",
            json!({"mcp": {"notes": change}}).to_string(),
        );
        let mut command = home.command(&words("info --server notes"));
        let path = format!("{}:/usr/bin:/bin", home.path("bin").display());
        Ran::of(
            command
                .current_dir(home.path("project/src"))
                .env("PATH", path),
        )
    };
    in_project(json!({"enabled": false})).fails(2, "disabled in opencode");
    in_project(json!({"environment": {"WORD": "project"}})).prints("scripted");
    assert_eq!(home.read("report"), "project|a|");
}

#[test]
fn a_plugins_own_settings_have_their_defaults_or_are_named() {
    let home = home_with(&["notes"]);
    let manifest = json!({"name": "p", "userConfig": {"shelf": {"default": "top"}, "key": {}}});
    home.write("plugin/.claude-plugin/plugin.json", manifest.to_string());
    let with_argument = |argument: &str| {
        let notes = json!({"notes": {"command": "notes", "args": [argument]}});
        home.write("plugin/.mcp.json", notes.to_string());
        run(&home, "info --config plugin/.mcp.json", &[])
    };
    with_argument("${user_config.shelf}").prints("scripted");
    assert_eq!(home.read("report"), "|top|");
    with_argument("${user_config.key}").fails(1, "needs key");
    with_argument("${CLAUDE_PLUGIN_DATA}").fails(1, "set CLAUDE_PLUGIN_DATA");
    home.run("info --config plugin/.claude-plugin/plugin.json")
        .fails(1, "give the .mcp.json");
}

#[test]
fn an_optional_argument_of_a_package_is_left_out_with_its_variable() {
    let home = home_with(&["docker"]);
    let token = json!({"type": "named", "name": "-e", "value": "T={t}", "variables": {"t": {}}});
    let package =
        json!({"registry_name": "docker", "name": "notes:1", "runtime_arguments": [token]});
    home.write(
        "server.json",
        json!({"name": "a/b", "packages": [package]}).to_string(),
    );
    assert_eq!(
        report(&home, "--config server.json", &[]),
        "|run|-i|--rm|notes:1|"
    );
}

#[test]
fn a_url_with_a_reference_in_it_is_listed_without_its_secrets() {
    let home = Home::new();
    let url = "https://bob:hunter2xyz9@h.invalid/${TENANT}/mcp?api_key=Zk3vQ9xLm2Tb7RwY";
    home.write(
        ".mcp.json",
        json!({"mcpServers": {"notes": {"url": url}}}).to_string(),
    );
    home.run("servers")
        .prints("https://bob:[masked]@h.invalid/${TENANT}/mcp?api_key=[masked]");
}

#[test]
fn a_number_that_json_lacks_is_named() {
    let home = Home::new();
    home.write(
        "opencode.json",
        r#"{"mcp": {"notes": {"command": ["a"], "timeout": NaN}}}"#,
    );
    home.run("servers --config opencode.json")
        .fails(1, "line 1");
}

#[test]
fn a_container_without_input_is_told_of_the_option() {
    let home = Home::new();
    std::fs::create_dir(home.path("bin")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", home.path("bin/docker")).unwrap();
    home.write("run", "exit 0");
    run(&home, "info -- docker run --rm image", &[]).fails(4, "without -i");
}

#[test]
fn load_and_fuzzing_go_by_an_entrys_roots_and_timeout_on_the_screen_too() {
    let home = Home::new();
    home.write("shelf/book", "");
    let roots = json!([{"uri": format!("file://{}", home.path("shelf").display())}]);
    let script = json!({"tools/call": [{"send": {"id": "r", "method": "roots/list"}}]});
    let servers = scripted(script, json!({"roots": roots, "requestTimeout": 300}));
    home.write("c.json", json!({"mcpServers": servers}).to_string());
    let ran = home.run("fuzz echo --requests 1 --config c.json");
    assert!(ran.out.contains("no answer came within 300 ms"), "{ran:#?}");
    home.write("seen", "");
    let mut screen = terminal::Terminal::start(&home, &words("--config c.json"));
    screen.see("▸ echo").press("M").see("Load on echo");
    screen.press("\t\t1\r").see("no answer came in time");
    assert!(home.read("seen").contains(r#""name":"shelf""#));
}
