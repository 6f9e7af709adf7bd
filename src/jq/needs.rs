//! Which parts of its input a filter can look at. Making jaq's values takes many times as long as
//! skipping their text, and most filters want a small part of a large result.
//!
//! The answer errs only towards too much: what is not understood here needs the whole.

use std::collections::BTreeMap;

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{self, BinaryOp};
use jaq_core::path::{Part, Path};

type Term<'a> = parse::Term<&'a str>;

/// Each branch of a filter copies what is needed after it, so a need could grow without bound.
const MAX_SIZE: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Need {
    /// Null will do in its place.
    #[default]
    Nothing,
    /// A plain value whole. Of an array or an object its keys, and so much of its children.
    Parts(Box<Parts>),
    Whole,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Parts {
    /// Each of these is needed at least as much as `every` child.
    pub members: BTreeMap<String, Need>,
    /// By their index, which may count from the end.
    pub items: BTreeMap<i64, Need>,
    pub every: Need,
}

impl Need {
    pub fn of(filter: &Term<'_>) -> Self {
        of_term(filter, Self::Whole)
    }

    /// Enough for a value's type, length, keys and truth.
    fn outline() -> Self {
        Self::every(Self::Nothing)
    }

    fn every(every: Self) -> Self {
        Self::Parts(Box::new(Parts {
            every,
            ..Parts::default()
        }))
    }

    fn member(name: &str, need: Self) -> Self {
        let members = BTreeMap::from([(name.to_owned(), need)]);
        Self::Parts(Box::new(Parts {
            members,
            ..Parts::default()
        }))
    }

    fn item(index: i64, need: Self) -> Self {
        let items = BTreeMap::from([(index, need)]);
        Self::Parts(Box::new(Parts {
            items,
            ..Parts::default()
        }))
    }

    /// What is needed of a child whose place is not known.
    fn of_any_child(self) -> Self {
        match self {
            Self::Parts(parts) => {
                let named = parts.members.into_values().chain(parts.items.into_values());
                named.fold(parts.every, Self::and)
            }
            all_or_nothing => all_or_nothing,
        }
    }

    pub fn and(self, other: Self) -> Self {
        let both = match (self, other) {
            (Self::Whole, _) | (_, Self::Whole) => Self::Whole,
            (Self::Nothing, need) | (need, Self::Nothing) => need,
            (Self::Parts(left), Self::Parts(right)) => Self::Parts(Box::new(Parts {
                members: joined((left.members, &left.every), (right.members, &right.every)),
                items: joined((left.items, &left.every), (right.items, &right.every)),
                every: left.every.and(right.every),
            })),
        };
        if both.size() > MAX_SIZE {
            Self::Whole
        } else {
            both
        }
    }

    fn size(&self) -> usize {
        let Self::Parts(parts) = self else { return 1 };
        let named = parts.members.values().chain(parts.items.values());
        1 + parts.every.size() + named.map(Self::size).sum::<usize>()
    }
}

/// Each side has the children that it names, and what it needs of any other.
fn joined<K: Ord>(
    (left, left_rest): (BTreeMap<K, Need>, &Need),
    (mut right, right_rest): (BTreeMap<K, Need>, &Need),
) -> BTreeMap<K, Need> {
    let mut both = BTreeMap::new();
    for (key, need) in left {
        let other = right.remove(&key).unwrap_or_else(|| right_rest.clone());
        both.insert(key, need.and(other));
    }
    for (key, need) in right {
        both.insert(key, need.and(left_rest.clone()));
    }
    both
}

/// Goes backwards: from what is `wanted` of a term's outputs to what it needs of its input.
fn of_term(term: &Term<'_>, wanted: Need) -> Need {
    match term {
        Term::Id => wanted,
        Term::Num(_) | Term::Var(_) | Term::Arr(None) => Need::Nothing,
        Term::Neg(operand) => of_term(operand, Need::Whole),
        Term::Str(_, parts) => of_whole_outputs(parts.iter().filter_map(|part| match part {
            StrPart::Term(term) => Some(term),
            _ => None,
        })),
        Term::Arr(Some(items)) => of_term(items, wanted.of_any_child()),
        Term::Obj(members) => of_object(members, wanted),
        Term::BinOp(left, operator, right) => of_operation(left, operator, right, wanted),
        Term::Path(start, path) => of_path(start, path, wanted),
        Term::Call(name, arguments) => of_call(name, arguments, wanted),
        // A handler is given an error's text, which may quote any value.
        Term::TryCatch(body, None) => of_term(body, wanted),
        Term::IfThenElse(branches, otherwise) => {
            let mut need = of_term(otherwise.as_deref().unwrap_or(&Term::Id), wanted.clone());
            for (condition, then) in branches {
                need = need.and(of_term(condition, Need::outline()));
                need = need.and(of_term(then, wanted.clone()));
            }
            need
        }
        _ => Need::Whole,
    }
}

/// For terms whose outputs are used in ways that are not followed.
fn of_whole_outputs<'a>(terms: impl IntoIterator<Item = &'a Term<'a>>) -> Need {
    let needs = terms.into_iter().map(|term| of_term(term, Need::Whole));
    needs.fold(Need::Nothing, Need::and)
}

fn of_object(members: &[(Term<'_>, Option<Term<'_>>)], wanted: Need) -> Need {
    let wanted = wanted.of_any_child();
    let needs = members
        .iter()
        .map(|(key, value)| match (value, plain_text(key)) {
            (Some(value), _) => of_term(key, Need::Whole).and(of_term(value, wanted.clone())),
            (None, Some(name)) => Need::member(name, wanted.clone()),
            (None, None) => Need::Whole,
        });
    needs.fold(Need::Nothing, Need::and)
}

fn of_operation(
    left: &Term<'_>,
    operator: &BinaryOp<&str>,
    right: &Term<'_>,
    wanted: Need,
) -> Need {
    let of_both = match operator {
        BinaryOp::Pipe(None) => {
            let between = of_term(right, wanted);
            return of_term(left, between);
        }
        BinaryOp::Pipe(Some(parse::Pattern::Var(_))) => {
            return of_term(left, Need::Whole).and(of_term(right, wanted));
        }
        BinaryOp::Comma => wanted,
        BinaryOp::Alt => wanted.and(Need::outline()),
        BinaryOp::And | BinaryOp::Or => Need::outline(),
        BinaryOp::Math(_) | BinaryOp::Cmp(_) => Need::Whole,
        _ => return Need::Whole,
    };
    of_term(left, of_both.clone()).and(of_term(right, of_both))
}

fn of_path(start: &Term<'_>, Path(steps): &Path<Term<'_>>, mut wanted: Need) -> Need {
    let mut of_keys = Need::Nothing;
    for (step, _) in steps.iter().rev() {
        wanted = match step {
            Part::Range(None, None) => Need::every(wanted),
            Part::Range(from, to) => {
                of_keys = of_keys.and(of_whole_outputs(from.iter().chain(to)));
                Need::every(wanted.of_any_child())
            }
            Part::Index(key) if let Some(name) = plain_text(key) => Need::member(name, wanted),
            Part::Index(key) if let Some(index) = integer(key) => Need::item(index, wanted),
            Part::Index(key) => {
                of_keys = of_keys.and(of_term(key, Need::Whole));
                Need::Whole
            }
        };
    }
    of_term(start, wanted).and(of_keys)
}

/// No filter can have given these names another meaning, since a definition needs the whole.
fn of_call(name: &str, arguments: &[Term<'_>], wanted: Need) -> Need {
    match (name, arguments) {
        ("null" | "true" | "false" | "empty", []) => Need::Nothing,
        ("length" | "keys" | "keys_unsorted" | "type" | "not", []) => Need::outline(),
        ("first", []) => Need::item(0, wanted),
        ("last", []) => Need::item(-1, wanted),
        ("first" | "last", [outputs]) => of_term(outputs, wanted),
        ("limit", [count, outputs]) => of_term(count, Need::Whole).and(of_term(outputs, wanted)),
        ("has", [key]) => of_term(key, Need::Whole).and(Need::outline()),
        ("select", [condition]) => of_term(condition, Need::outline()).and(wanted),
        ("map", [each]) => Need::every(of_term(each, wanted.of_any_child())),
        ("any" | "all", [condition]) => Need::every(of_term(condition, Need::outline())),
        _ => Need::Whole,
    }
}

fn plain_text<'a>(term: &Term<'a>) -> Option<&'a str> {
    match term {
        Term::Str(None, parts) if let [StrPart::Str(text)] = parts[..] => Some(text),
        _ => None,
    }
}

fn integer(term: &Term<'_>) -> Option<i64> {
    match term {
        Term::Num(digits) => digits.parse().ok(),
        Term::Neg(positive) => integer(positive).map(|number| -number),
        _ => None,
    }
}
