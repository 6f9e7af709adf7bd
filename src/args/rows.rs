//! A file of rows, each of which gives a call its arguments.

use std::path::Path;

use super::Untyped;
use crate::form::arguments::Given;
use crate::json::{self, Json, Kind};
use crate::store::{self, FileError};
use crate::text;

type Row = Vec<(String, Given)>;

impl Untyped {
    /// These arguments once for each row, with the row's own over them.
    pub fn with_rows(&self, path: &Path) -> Result<Vec<Self>, FileError> {
        let text = store::read(path)?;
        let rows = match text.trim_start().chars().next() {
            Some('[') => of_list(&text),
            Some('{') => of_lines(&text),
            _ => of_table(&text),
        };
        let rows = rows.map_err(|problem| FileError::reading(path, problem))?;
        if rows.is_empty() {
            return Err(FileError::reading(path, "it has no rows"));
        }
        Ok(rows.into_iter().map(|row| self.with_row(row)).collect())
    }
}

fn of_list(text: &str) -> Result<Vec<Row>, String> {
    let list = Json::parse(text.as_bytes()).map_err(|error| error.to_string())?;
    let row =
        |(item, number)| of_object(item).map_err(|problem| format!("row {number}: {problem}"));
    list.items().zip(1..).map(row).collect()
}

fn of_lines(text: &str) -> Result<Vec<Row>, String> {
    let row = |(line, number): (&str, usize)| {
        let object = Json::parse(line.as_bytes()).map_err(|error| error.to_string());
        object
            .and_then(of_object)
            .map_err(|problem| format!("line {number}: {problem}"))
    };
    text.lines()
        .zip(1..)
        .filter(|(line, _)| !line.trim().is_empty())
        .map(row)
        .collect()
}

fn of_object(object: Json<'_>) -> Result<Row, String> {
    if object.kind() != Kind::Object {
        return Err(format!("it is {}, not an object", object.kind().phrase()));
    }
    let member = |(name, value): (Json<'_>, _)| {
        (name.text().into_owned(), Given::Json(json::compact(value)))
    };
    Ok(object.members().map(member).collect())
}

/// The first line names the arguments. An empty cell leaves its argument out.
fn of_table(text: &str) -> Result<Vec<Row>, String> {
    // Excel takes a first line such as `sep=;` as a hint, and so some programs write one.
    let text = match text.split_once('\n') {
        Some((hint, rest)) if hint.starts_with("sep=") => rest,
        _ => text,
    };
    // No argument's name holds one of these, and spreadsheets write each of them.
    let delimiter = text::first_line(text.trim_start())
        .bytes()
        .find(|byte| b",;\t".contains(byte));
    // A single column is not split at all, and no text has a NUL.
    let mut table = csv::ReaderBuilder::new()
        .delimiter(delimiter.unwrap_or(0))
        .trim(csv::Trim::Headers)
        .flexible(true)
        .from_reader(text.as_bytes());
    let names = table.headers().map_err(|error| error.to_string())?.clone();
    let mut rows: Vec<Row> = Vec::new();
    for record in table.records() {
        let record = record.map_err(|error| error.to_string())?;
        if record.len() == names.len() {
            let cells = names
                .iter()
                .zip(&record)
                .filter(|(_, cell)| !cell.is_empty());
            let given = |(name, cell): (&str, &str)| (name.into(), Given::Text(cell.into()));
            rows.push(cells.map(given).collect());
        } else if !record.as_slice().trim().is_empty() {
            return Err(format!(
                "the first line names {}, but line {} has {}",
                text::count(names.len(), "argument"),
                record.position().map_or(0, csv::Position::line),
                record.len()
            ));
        }
    }
    // A spreadsheet ends with rows of empty cells wherever it has once had content.
    while rows.last().is_some_and(Vec::is_empty) {
        rows.pop();
    }
    Ok(rows)
}
