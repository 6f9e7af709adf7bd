//! Telling a slip in a server's code from a refusal, by what its runtime prints.

use super::{FileLine, first_line};

/// How a traceback begins, in the languages that servers are written in.
const TRACEBACKS: [&str; 5] = [
    "Traceback (most recent call last)",
    "\n    at ",
    "\n\tat ",
    "panicked at",
    "goroutine ",
];

/// What runtimes say of a slip in the code. SDKs pass it on as if the tool had refused.
const SLIPS: [&str; 25] = [
    "Output validation error",
    "division by zero",
    "modulo by zero",
    "Cannot read properties of",
    "Cannot destructure",
    "Cannot convert undefined or null",
    "is not a function",
    "is not iterable",
    "Maximum call stack size",
    "Invalid array length",
    "Invalid string length",
    "Invalid time value",
    "'NoneType' object",
    "object has no attribute",
    "object is not subscriptable",
    "unsupported operand type",
    "index out of range",
    "codec can't",
    "maximum recursion depth",
    "NullPointerException",
    "NullReferenceException",
    "IndexOutOfBounds",
    "nil pointer dereference",
    "`Option::unwrap()`",
    "`Result::unwrap()`",
];

/// The exceptions that code runs into, as opposed to those that it raises to refuse.
const SLIP_TYPES: [&str; 12] = [
    "AssertionError",
    "AttributeError",
    "IndexError",
    "KeyError",
    "NameError",
    "OverflowError",
    "RecursionError",
    "ReferenceError",
    "TypeError",
    "UnboundLocalError",
    "UnicodeEncodeError",
    "ZeroDivisionError",
];

pub fn is_in(text: &str) -> bool {
    TRACEBACKS.iter().any(|sign| text.contains(sign))
}

/// Whether the line names an exception that code runs into.
pub fn is_slip(line: &str) -> bool {
    let named = line
        .trim_start_matches([' ', '│', '|'])
        .split(':')
        .next()
        .unwrap_or_default();
    SLIP_TYPES.contains(&named.trim())
}

/// The line of a traceback that names what was raised.
pub fn exception_line(text: &str) -> Option<&str> {
    let names_exception = |line: &&str| {
        let named = line.trim().split(':').next().unwrap_or_default();
        let is_type =
            !named.contains(' ') && (named.ends_with("Error") || named.ends_with("Exception"));
        is_type || line.contains("panicked at") || line.starts_with("panic:")
    };
    text.lines()
        .find(|line| is_slip(line))
        .or(text.lines().find(names_exception))
}

/// The line of a message that is in a runtime's own words.
pub fn slip_in(said: &str) -> Option<&str> {
    said.lines()
        .find(|line| SLIPS.iter().any(|slip| line.contains(slip)))
}

/// What was raised, and where in the author's own code.
pub fn summary(traceback: &str) -> String {
    let raised = first_line(exception_line(traceback).unwrap_or(traceback).trim());
    match FileLine::likeliest(traceback) {
        Some(place) => format!("{raised} ({})", place.brief()),
        None => raised.to_owned(),
    }
}
