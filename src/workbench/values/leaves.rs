//! The strings and numbers in a result or a call, each with the names that it goes by.

use std::collections::VecDeque;

use crate::json::{self, Json, JsonBuf, Kind};
use crate::protocol::content;

/// How many values of one result are looked at, and how many of one list.
const MAX_VALUES: usize = 2000;
const MAX_ITEMS: usize = 200;
/// A longer text is a document, which nobody passes on as a value.
const MAX_TEXT: usize = 2000;
/// Nor is anything under a longer path, which each value would repeat.
const MAX_PATH: usize = 300;
const CAPTIONS: [&str; 4] = ["title", "summary", "name", "label"];
const CAPTION_CELLS: usize = 80;

pub(super) struct Leaf {
    pub text: String,
    /// Its member's name or, in prose, the word before it.
    pub name: String,
    /// The name of the object or list that it is in.
    pub owner: String,
    pub place: String,
    /// The title or name of the object that it is in, by which a person knows that.
    pub caption: String,
}

#[derive(Default)]
pub(super) struct Leaves {
    pub found: Vec<Leaf>,
}

/// A value that is yet to be looked into.
#[derive(Default)]
struct Branch<'a> {
    value: Json<'a>,
    name: String,
    owner: String,
    path: String,
    caption: Json<'a>,
}

impl<'a> Branch<'a> {
    fn children(&self) -> impl Iterator<Item = Self> {
        let captions = self.value.pick(CAPTIONS);
        let caption = captions.into_iter().find(|it| it.kind() == Kind::String);
        let member = move |(key, value): (Json<'a>, Json<'a>)| Self {
            value,
            name: key.text().into(),
            owner: self.name.clone(),
            path: self.path.clone() + &json::path_step(&key.text()),
            caption: caption.unwrap_or_default(),
        };
        let item = |(index, value)| Self {
            value,
            name: self.name.clone(),
            owner: self.owner.clone(),
            path: format!("{}[{index}]", self.path),
            caption: self.caption,
        };
        let items = self.value.items().take(MAX_ITEMS).enumerate();
        self.value.members().map(member).chain(items.map(item))
    }

    /// None unless it is a text or a number that someone might pass on.
    fn into_leaf(self, how: &str) -> Option<Leaf> {
        let value = self.value;
        let is_plain = matches!(value.kind(), Kind::String | Kind::Number);
        if !is_plain || value.bytes().len() > MAX_TEXT || value.is("") {
            return None;
        }
        let caption = if self.caption.bytes() == value.bytes() {
            String::new()
        } else {
            json::brief(self.caption, CAPTION_CELLS)
        };
        let dot = if self.path.starts_with('.') { "" } else { "." };
        Some(Leaf {
            text: value.text().into(),
            name: self.name,
            owner: self.owner,
            place: format!("{how}{dot}{}", self.path),
            caption,
        })
    }
}

impl Leaves {
    pub fn add_result(&mut self, result: &JsonBuf) {
        if let Some(data) = content::data(result) {
            return self.add_data(data.view(), "");
        }
        for block in content::blocks(result.view()) {
            self.add_text(&block.uri.text(), "uri", "link");
            match block
                .text()
                .map(|text| (Json::parse(text.as_bytes()).is_ok(), text))
            {
                Some((true, text)) => self.add_data(Json::checked(text.trim().as_bytes()), ""),
                Some((false, text)) => self.add_prose(&text),
                None => {}
            }
        }
    }

    pub fn add_arguments(&mut self, arguments: Json<'_>) {
        self.add_data(arguments, "was sent ");
    }

    /// Adds the outer values before the inner ones, which are more likely about something else.
    fn add_data(&mut self, value: Json<'_>, how: &str) {
        let mut waiting = VecDeque::from([Branch {
            value,
            ..Branch::default()
        }]);
        let mut room = MAX_VALUES;
        while let Some(branch) = waiting.pop_front() {
            if branch.path.len() > MAX_PATH {
                continue;
            }
            let before = waiting.len();
            waiting.extend(branch.children().take(room));
            room -= waiting.len() - before;
            self.found.extend(branch.into_leaf(how));
        }
    }

    /// Adds the words that look like ids, as in `Created issue PROJ-7.`, and a text of one line.
    fn add_prose(&mut self, text: &str) {
        let is_edge = |c: char| !c.is_alphanumeric() && !"/_".contains(c);
        let words = text
            .split_whitespace()
            .take(MAX_VALUES)
            .map(|word| word.trim_matches(is_edge));
        let mut before = "";
        for word in words.filter(|word| !word.is_empty()) {
            if word.contains(|c: char| c.is_ascii_digit() || c == '/') {
                self.add_text(word, before, "text");
            }
            before = word;
        }
        if !text.trim().contains('\n') {
            self.add_text(text.trim(), "", "text");
        }
    }

    fn add_text(&mut self, text: &str, name: &str, place: &str) {
        if (1..=MAX_TEXT).contains(&text.len()) {
            self.found.push(Leaf {
                text: text.to_owned(),
                name: name.to_owned(),
                owner: String::new(),
                place: place.to_owned(),
                caption: String::new(),
            });
        }
    }
}
