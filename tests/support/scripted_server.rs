//! A stdio server that does as its script says, however wrong that is.
//!
//! The script is a JSON object whose keys are `start`, a method, or a method and a count such as
//! `tools/list#2`. Each holds a list of steps. Without a key it is an ordinary legacy server. Each
//! line that it reads is added to `seen`. `@FILE` stands for the script in that file.

use std::collections::HashMap;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::time::Duration;

use serde_json::{Value, json};

fn main() -> io::Result<()> {
    let mut script = std::env::args().nth(1).unwrap_or("{}".into());
    if let Some(path) = script.strip_prefix('@') {
        script = std::fs::read_to_string(path)?;
    }
    let script: Value = serde_json::from_str(&script)?;
    let mut seen = OpenOptions::new().create(true).append(true).open("seen")?;
    seen.write_all(
        format!("{}\n", json!({"started": std::process::id(), "args": std::env::args().skip(2).collect::<Vec<_>>()}))
            .as_bytes(),
    )?;
    perform(&script["start"], &Value::Null)?;
    let mut counts: HashMap<String, u32> = HashMap::new();
    for line in io::stdin().lines() {
        let line = line?;
        seen.write_all(format!("{line}\n").as_bytes())?;
        let message: Value = serde_json::from_str(&line).unwrap_or_default();
        let method = message["method"].as_str().unwrap_or("response");
        let count = counts
            .entry(method.to_owned())
            .and_modify(|count| *count += 1)
            .or_insert(1);
        let scripted = script
            .get(format!("{method}#{count}"))
            .or(script.get(method));
        perform(scripted.unwrap_or(&usual(method, &message)), &message["id"])?;
    }
    perform(&script["end"], &Value::Null)
}

fn usual(method: &str, message: &Value) -> Value {
    let echo = json!({"name": "echo", "inputSchema": {"type": "object", "properties": {"message": {"type": "string"}}}});
    let result = match method {
        _ if method == "response" || message.get("id").is_none() => return Value::Null,
        "initialize" => json!({
            "protocolVersion": agreed(&message["params"]["protocolVersion"]),
            "capabilities": {"tools": {"listChanged": true}, "logging": {}},
            "serverInfo": {"name": "scripted", "version": "1"}
        }),
        "tools/list" => json!({"tools": [echo]}),
        "tools/call" => {
            let said = message["params"]["arguments"]["message"]
                .as_str()
                .unwrap_or_default();
            json!({"content": [{"type": "text", "text": format!("Echo: {said}")}]})
        }
        "ping" | "logging/setLevel" => json!({}),
        _ => return json!([{"error": {"code": -32601, "message": "no such method"}}]),
    };
    json!([{"result": result}])
}

fn agreed(asked: &Value) -> &str {
    let known = asked.as_str().filter(|version| version.starts_with("202"));
    known.unwrap_or("2025-11-25")
}

fn perform(steps: &Value, id: &Value) -> io::Result<()> {
    let mut out = io::stdout().lock();
    for step in steps.as_array().into_iter().flatten() {
        let times = step["times"].as_u64().unwrap_or(1) as usize;
        let text = |value: &Value| {
            value
                .as_str()
                .unwrap_or_default()
                .replace("$ID", &id.to_string())
        };
        for (verb, value) in step.as_object().into_iter().flatten() {
            match verb.as_str() {
                "result" | "error" => {
                    writeln!(out, "{}", json!({"jsonrpc": "2.0", "id": id, verb: value}))?
                }
                "send" => writeln!(
                    out,
                    "{}",
                    value
                        .to_string()
                        .replacen('{', r#"{"jsonrpc":"2.0","#, 1)
                        .replace("\"$ID\"", &id.to_string())
                )?,
                "out" => out.write_all(text(value).repeat(times).as_bytes())?,
                "byte" => out.write_all(&[value.as_u64().unwrap_or(0) as u8])?,
                "err" => io::stderr().write_all(text(value).repeat(times).as_bytes())?,
                "variable" => writeln!(
                    out,
                    "{}",
                    json!({"jsonrpc": "2.0", "id": id, "result": {"content": [{"type": "text", "text": std::env::var(text(value)).unwrap_or("unset".into())}]}})
                )?,
                "sleep" => std::thread::sleep(Duration::from_millis(value.as_u64().unwrap_or(0))),
                "exit" => std::process::exit(value.as_i64().unwrap_or(0) as i32),
                _ => {}
            }
        }
        out.flush()?;
    }
    Ok(())
}
