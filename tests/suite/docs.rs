//! The docs say what the binary does.

use std::path::PathBuf;

use crate::support::*;

fn path(name: &str) -> String {
    format!("{}/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir(path("docs")).unwrap();
    let others = ["README.md", "CHANGELOG.md"].map(|name| path(name).into());
    docs.map(|page| page.unwrap().path())
        .chain(others)
        .collect()
}

/// The name by which a link reaches a heading.
fn anchor(heading: &str) -> String {
    let kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
    let words: String = heading
        .trim_start_matches('#')
        .trim()
        .chars()
        .filter(kept)
        .collect();
    words.to_lowercase().replace(' ', "-")
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            assert!(target.exists(), "{link} in {page:?}");
            if !heading.is_empty() {
                let linked = std::fs::read_to_string(target).unwrap();
                let mut headings = linked.lines().filter(|line| line.starts_with('#'));
                assert!(
                    headings.any(|line| anchor(line) == heading),
                    "{link} in {page:?}"
                );
            }
        }
    }
}

/// Runs each `console` block: a line after `$ ` is a command, which goes on in lines after `> `.
/// The lines below it are its output.
#[test]
fn the_commands_in_the_docs_give_the_output_that_is_shown() {
    let search_path = format!(
        "{}:{}",
        std::path::Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let mut count = 0;
    for page in pages()
        .iter()
        .map(|page| std::fs::read_to_string(page).unwrap())
    {
        let home = Home::new();
        for example in page
            .split("```console")
            .skip(1)
            .flat_map(|block| block.split("```").next().unwrap().split("\n$ ").skip(1))
        {
            let end = example.rfind("\n> ").map_or(0, |last| last + 1);
            let end = example[end..]
                .find('\n')
                .map_or(example.len(), |at| end + at);
            let line = &example[..end].replace("\n> ", "\n");
            let shown = example[end..].trim_start_matches('\n');
            let ran = Ran::of(
                std::process::Command::new("sh")
                    .args(["-c", line])
                    .current_dir(home.path(""))
                    .envs(home.variables())
                    .env("PATH", &search_path),
            );
            assert_eq!(
                format!("{}{}", ran.out, ran.err).trim_end(),
                shown.trim_end(),
                "{line}"
            );
            count += 1;
        }
    }
    assert!(count >= 10);
}
