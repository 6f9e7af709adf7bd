//! Our own functions, which the rewritten filters and `as_jq.jq` call.

use jaq_core::box_iter::box_once;
use jaq_core::data::JustLut;
use jaq_core::native::{Filter, Fun, bome, run, unary, v};
use jaq_core::{Bind, Cv, Native, RunPtr, ValXs};
use jaq_json::{Error, Val, ValR};

use super::needs::Need;
use super::{delete, input, numbers, output, paths, regex};

pub(super) type Data = JustLut<Val>;

/// They come before jaq's, so one of the same name takes its place.
pub(super) fn all() -> impl Iterator<Item = Fun<Data>> {
    let functions = without_arguments().into_iter().chain(with_arguments());
    functions.map(run::<Data>).chain([last()])
}

fn without_arguments() -> Vec<Filter<RunPtr<Data>>> {
    vec![
        ("tojson", v(0), |(_, value)| {
            bome(Ok(output::to_json(&value)))
        }),
        ("fromjson", v(0), |(_, text)| bome(from_json(&text))),
        ("_text", v(0), |(_, value)| bome(Ok(output::to_text(value)))),
        ("_type", v(0), |(_, value)| bome(Ok(type_name(&value)))),
        ("_is_number", v(0), |(_, value)| {
            truth(matches!(value, Val::Num(_)))
        }),
        ("_is_string", v(0), |(_, value)| {
            truth(matches!(value, Val::TStr(_) | Val::BStr(_)))
        }),
        ("_is_array", v(0), |(_, value)| {
            truth(matches!(value, Val::Arr(_)))
        }),
        ("_join", v(1), |call| unary(call, output::join)),
        ("_name", v(0), |(_, key)| bome(paths::name(key))),
        ("_number", v(0), |(_, text)| bome(numbers::parse(text))),
    ]
}

fn with_arguments() -> Vec<Filter<RunPtr<Data>>> {
    let paths_and_filter = || [Bind::Var(()), Bind::Fun(())].into();
    vec![
        ("_multiply", v(1), |call| unary(call, numbers::multiply)),
        ("_divide", v(1), |call| unary(call, numbers::divide)),
        ("_remainder", v(1), |call| unary(call, numbers::remainder)),
        ("_key", v(1), |call| {
            unary(call, |container, key| paths::key(&container, key))
        }),
        ("_delete", v(1), |call| unary(call, delete::delete)),
        ("_replace", paths_and_filter(), replace),
        ("_update", paths_and_filter(), update),
        ("_search", v(2), search),
    ]
}

fn truth<'a>(holds: bool) -> ValXs<'a, Val> {
    bome(Ok(holds.into()))
}

fn type_name(value: &Val) -> Val {
    Val::utf8_str(match value {
        Val::Null => "null",
        Val::Bool(_) => "boolean",
        Val::Num(_) => "number",
        Val::TStr(_) | Val::BStr(_) => "string",
        Val::Arr(_) => "array",
        Val::Obj(_) => "object",
    })
}

fn from_json(text: &Val) -> ValR {
    input::parse(&text.try_as_utf8_bytes_owned()?, &Need::Whole)
        .map_err(|problem| Error::str(format_args!("the text is not JSON: {problem}")))
}

fn replace((mut context, value): Cv<'_, Data>) -> ValXs<'_, Val> {
    let (filter, scope) = context.pop_fun();
    let new = |old| {
        filter
            .run((scope.clone(), old))
            .next()
            .unwrap_or(Ok(Val::Null))
    };
    box_once(paths::replace(value, &context.pop_var(), &new))
}

fn update((mut context, value): Cv<'_, Data>) -> ValXs<'_, Val> {
    let (filter, scope) = context.pop_fun();
    let new = |old| filter.run((scope.clone(), old)).next();
    box_once(paths::update(value, &context.pop_var(), &new))
}

fn search((mut context, text): Cv<'_, Data>) -> ValXs<'_, Val> {
    let flags = context.pop_var();
    let pattern = context.pop_var();
    bome(regex::search(&text, &pattern, &flags))
}

/// The last output of a filter, or null.
fn last() -> Fun<Data> {
    let function = Native::<Data>::new(|(mut context, value)| {
        let (filter, scope) = context.pop_fun();
        box_once(
            filter
                .run((scope, value))
                .try_fold(Val::Null, |_, output| output),
        )
    });
    let with_paths = function.with_paths(|(mut context, place)| {
        let (filter, scope) = context.pop_fun();
        let last = filter
            .paths((scope, place))
            .try_fold(None, |_, output| output.map(Some));
        Box::new(last.transpose().into_iter())
    });
    ("_last", [Bind::Fun(())].into(), with_paths)
}
