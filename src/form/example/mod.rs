//! Making up values for a schema: one that fits it, those at its edges, and random ones.

mod edges;
mod random;
mod scalars;
mod smaller;

pub use self::edges::edges;
pub use self::random::random;
pub use self::smaller::smaller;
use super::members::Property;
use super::schema::Schema;
use super::{Spec, Widget, pattern};
use crate::json::{self, Encode, Json, JsonBuf, Object};

/// Bounds an example of a schema that requires itself, or a million items.
const MAX_VALUES: usize = 5000;
const MAX_DEPTH: usize = 32;
const MAX_SINGLES: usize = 16;

/// Examples from the most telling to the most cautious. Only a validator can say which of them
/// fits.
pub(super) fn attempts(spec: &Spec) -> impl Iterator<Item = JsonBuf> {
    let plans = (0..3).flat_map(|variant| {
        [(2, true), (2, false), (0, true), (0, false)].map(|plan| (variant, plan))
    });
    let whole = plans.map(|(variant, (optional_depth, trusting))| Maker {
        variant,
        optional_depth,
        trusting,
        ..Maker::default()
    });
    // Some schemas want exactly one of their optional properties.
    let single = (0..MAX_SINGLES).map(|nth| Maker {
        single: Some(nth),
        ..Maker::default()
    });
    whole
        .chain(single)
        .map(|mut maker| maker.make(spec, "value", 0, 0))
}

/// The `nth` of several values, the plainest first, for a schema whose references lead into
/// `document`.
pub fn example_within(document: &JsonBuf, schema: &JsonBuf, nth: usize) -> JsonBuf {
    const KEY: &str = "x-example-of";
    let whole = Object::copy(document.view(), &[KEY])
        .with(KEY, schema)
        .to_json();
    let spec = Spec::new(Schema::root(&whole).of([whole.get(KEY)]));
    let mut maker = Maker {
        variant: nth / 2,
        optional_depth: nth % 2,
        trusting: nth >= 2,
        ..Maker::default()
    };
    maker.make(&spec, "value", 0, 0)
}

#[derive(Default)]
struct Maker {
    /// Which branch of each union to take.
    variant: usize,
    /// How deep optional fields are filled in.
    optional_depth: usize,
    /// Whether to use the schema's own examples and defaults, which do not always fit it.
    trusting: bool,
    /// Which optional property of each object is filled in regardless.
    single: Option<usize>,
    /// The value is sent unseen, so it must name no real host, even where a pattern asks for one.
    is_unseen: bool,
    made: usize,
}

/// The plainest value for `fuzz`, with optional fields down to `optional_depth`.
fn plain(spec: &Spec, name: &str, nth: usize, optional_depth: usize) -> JsonBuf {
    let mut maker = Maker {
        optional_depth,
        is_unseen: true,
        ..Maker::default()
    };
    maker.make(spec, name, nth, 0)
}

impl Maker {
    /// `nth` keeps the items of a list distinct.
    fn make(&mut self, spec: &Spec, name: &str, nth: usize, depth: usize) -> JsonBuf {
        let given = spec
            .keyword("examples")
            .items()
            .next()
            .or_else(|| spec.keyword("default").present());
        if self.trusting
            && nth == 0
            && depth > 0
            && let Some(given) = given
        {
            return json::compact(given);
        }
        if self.made == MAX_VALUES || depth > MAX_DEPTH {
            return Json::checked(b"null").to_buf();
        }
        self.made += 1;
        match spec.widget() {
            Widget::Text | Widget::Json if self.is_unseen => {
                scalars::harmless_text(spec, name, nth).to_json()
            }
            Widget::Text | Widget::Json => string(spec, name, nth).to_json(),
            Widget::Number => number(spec, nth),
            Widget::Choice(choices) => {
                let choice = choices.iter().cycle().nth(nth);
                choice
                    .map(|choice| choice.value.clone())
                    .unwrap_or_default()
            }
            Widget::MultiSelect(choices) => {
                let chosen = choices.iter().take(self.item_count(spec, depth));
                let values: Vec<_> = chosen.map(|choice| &choice.value).collect();
                values.to_json()
            }
            Widget::Union(variants) => {
                let variant = &variants[self.variant % variants.len()];
                self.make(&variant.spec, name, nth, depth + 1)
            }
            Widget::Array { leading, rest } => {
                let length = self.item_count(spec, depth).max(leading.len());
                let specs = leading.iter().chain(rest.iter().cycle()).take(length);
                let items: Vec<_> = specs
                    .enumerate()
                    .map(|(nth, spec)| self.make(spec, name, nth, depth + 1))
                    .collect();
                items.to_json()
            }
            Widget::Object { .. } => self.object(spec, nth, depth).to_json(),
        }
    }

    fn item_count(&self, spec: &Spec, depth: usize) -> usize {
        let wanted = usize::from(depth <= self.optional_depth + 1);
        let least = count(spec, "minItems").unwrap_or(0);
        let most = count(spec, "maxItems").unwrap_or(usize::MAX);
        wanted.max(least).min(most)
    }

    fn object(&mut self, spec: &Spec, nth: usize, depth: usize) -> Object {
        let mut object = Object::default();
        let Widget::Object { properties, others } = spec.widget() else {
            return object;
        };
        let fills_optional = depth < self.optional_depth;
        let single = match self.single {
            Some(nth) if depth < 3 => properties.iter().filter(|p| !p.required).nth(nth),
            _ => None,
        };
        for Property {
            name,
            required,
            spec,
        } in properties
        {
            if *required || fills_optional || single.is_some_and(|single| single.name == *name) {
                object.push(name, self.make(spec, name, nth, depth + 1));
            }
        }
        if let Some(others) = others {
            let wants_key = fills_optional && properties.is_empty() && depth > 0;
            for number in 1..=count(spec, "minProperties").unwrap_or(usize::from(wants_key)) {
                let name = format!("key{number}");
                object.push(&name, self.make(others, &name, nth, depth + 1));
            }
        }
        object
    }
}

fn count(spec: &Spec, keyword: &str) -> Option<usize> {
    let count = spec.keyword(keyword).as_i64()?;
    Some(count.clamp(0, MAX_VALUES as i64) as usize)
}

fn string(spec: &Spec, name: &str, nth: usize) -> String {
    let formatted = match &*spec.keyword("format").text() {
        "date-time" => "2026-01-15T09:30:00Z",
        "date" => "2026-01-15",
        "time" => "09:30:00Z",
        "duration" => "PT1H",
        "email" | "idn-email" => "name@example.com",
        "hostname" | "idn-hostname" => "example.com",
        "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        "uri" | "url" | "iri" => "https://example.com/",
        "uuid" => "00000000-0000-4000-8000-000000000000",
        "json-pointer" => "/key",
        _ => "",
    };
    if !formatted.is_empty() {
        return formatted.to_owned();
    }
    let least = count(spec, "minLength").unwrap_or(0);
    let most = count(spec, "maxLength").unwrap_or(usize::MAX);
    if let Some(regex) = spec.keyword("pattern").as_str()
        && let Some(matching) = pattern::matching(&regex, least)
    {
        return matching;
    }
    let word = if nth == 0 {
        name.to_owned()
    } else {
        format!("{nth}{name}")
    };
    let length = word.chars().count().max(least).min(most);
    word.chars()
        .chain(std::iter::repeat('x'))
        .take(length)
        .collect()
}

/// The numbers that a schema allows, as multiples of a step.
struct Steps {
    size: f64,
    least: f64,
    most: f64,
}

impl Steps {
    fn of(spec: &Spec) -> Self {
        let bound = |keyword: &str| spec.keyword(keyword).as_f64();
        let size = bound("multipleOf")
            .filter(|size| *size > 0.0)
            .unwrap_or(1.0);
        let above = bound("exclusiveMinimum").map(|bound| (bound / size).floor() + 1.0);
        let below = bound("exclusiveMaximum").map(|bound| (bound / size).ceil() - 1.0);
        Self {
            size,
            least: above
                .or(bound("minimum").map(|bound| (bound / size).ceil()))
                .unwrap_or(f64::MIN),
            most: below
                .or(bound("maximum").map(|bound| (bound / size).floor()))
                .unwrap_or(f64::MAX),
        }
    }
}

fn number(spec: &Spec, nth: usize) -> JsonBuf {
    let bound = |keyword: &str| spec.keyword(keyword).as_f64();
    let Steps { size, least, most } = Steps::of(spec);
    let value = if least <= most {
        (least.max(1.0) + nth as f64).min(most) * size
    } else {
        let ends = [
            bound("minimum").or(bound("exclusiveMinimum")),
            bound("maximum").or(bound("exclusiveMaximum")),
        ];
        ends.into_iter().flatten().sum::<f64>() / 2.0
    };
    written(value)
}

fn written(number: f64) -> JsonBuf {
    // Adding zero turns -0 into 0.
    JsonBuf::parse((number + 0.0).to_string()).unwrap_or_else(|_| 1.to_json())
}

fn literal(json: &str) -> JsonBuf {
    Json::checked(json.as_bytes()).to_buf()
}

/// The object with this value for a member, or with None without that member.
fn with_member(object: &JsonBuf, name: &str, value: Option<&JsonBuf>) -> JsonBuf {
    let mut changed = Object::default();
    for (key, own) in object.view().members() {
        changed.push(
            key,
            if key.is(name) {
                value.map(JsonBuf::view)
            } else {
                Some(own)
            },
        );
    }
    if !object.get(name).exists() {
        changed.push(name, value);
    }
    changed.to_json()
}
