//! Reports for CI systems.

use std::io;
use std::path::Path;
use std::time::Duration;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::Done;
use crate::store::FileError;
use crate::text;
use crate::traffic::Secrets;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Passed,
    Failed,
    Skipped,
}

pub(super) struct Case {
    pub name: String,
    pub elapsed: Duration,
    pub ending: Ending,
    pub remarks: Vec<String>,
}

impl Case {
    pub fn new(name: &str, ending: Ending, remarks: Vec<String>) -> Self {
        Self {
            name: name.to_owned(),
            elapsed: Duration::ZERO,
            ending,
            remarks,
        }
    }
}

pub(super) fn write(path: &Path, suite: &str, cases: &[Case], secrets: &Secrets) -> Done {
    let written = document(suite, cases, secrets).and_then(|xml| std::fs::write(path, xml));
    Ok(written.map_err(|error| FileError::writing(path, error))?)
}

fn document(suite: &str, cases: &[Case], secrets: &Secrets) -> io::Result<Vec<u8>> {
    let count = |ending| {
        cases
            .iter()
            .filter(|case| case.ending == ending)
            .count()
            .to_string()
    };
    let tests = cases.len().to_string();
    let skipped = count(Ending::Skipped);
    let failures = count(Ending::Failed);
    let totals = [
        ("tests", &*tests),
        ("skipped", &skipped),
        ("errors", "0"),
        ("failures", &failures),
    ];
    let write_cases = |writer: &mut Writer<Vec<u8>>| {
        cases
            .iter()
            .try_for_each(|case| write_case(writer, suite, case, secrets))
    };
    let write_suite = |writer: &mut Writer<Vec<u8>>| {
        let element = writer
            .create_element("testsuite")
            .with_attribute(("name", suite));
        element
            .with_attributes(totals)
            .write_inner_content(write_cases)
            .map(drop)
    };
    let mut writer = Writer::new_with_indent(Vec::new(), b' ', 4);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let root = writer
        .create_element("testsuites")
        .with_attribute(("name", "mcp-tui"));
    root.with_attributes(totals)
        .write_inner_content(write_suite)?;
    Ok([writer.into_inner(), b"\n".into()].concat())
}

fn write_case(
    writer: &mut Writer<Vec<u8>>,
    suite: &str,
    case: &Case,
    secrets: &Secrets,
) -> io::Result<()> {
    // XML cannot hold these two, nor the control characters that are made visible.
    let inert = |said: &str| {
        text::visible_lines(&secrets.mask_text(said)).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
    };
    let said = inert(&case.remarks.join("\n"));
    let element = writer
        .create_element("testcase")
        .with_attribute(("name", &*inert(&case.name)))
        .with_attribute(("classname", suite))
        .with_attribute(("time", &*format!("{:.3}", case.elapsed.as_secs_f64())));
    let child = match case.ending {
        Ending::Passed if said.is_empty() => return element.write_empty().map(drop),
        Ending::Passed => "system-out",
        Ending::Failed => "failure",
        Ending::Skipped => "skipped",
    };
    let message = (case.ending != Ending::Passed).then(|| ("message", text::first_line(&said)));
    let write_child = |writer: &mut Writer<Vec<u8>>| {
        let child = writer.create_element(child).with_attributes(message);
        child.write_text_content(BytesText::new(&said)).map(drop)
    };
    element.write_inner_content(write_child).map(drop)
}
