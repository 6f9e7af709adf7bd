"""How the cost of a schema or of Markdown grows with its width and its depth."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from panes import FORM, RESULT
from report import Figure
from rig import FRAME_MS, Rig, ms, server, settle, time_keys
from terminal import ENTER, ctrl, paste
from usage import peak_mib

Json = dict[str, object]
STRING: Json = {"type": "string"}
INTEGER: Json = {"type": "integer"}
# Time in milliseconds, and peak memory in MiB.
Cost = tuple[float, float]


@dataclass(frozen=True)
class Call:
    schema: Json
    arguments: Json
    fits: bool = True


def fields(**properties: object) -> Json:
    return {"type": "object", "properties": properties}


def reference(name: str) -> Json:
    return {"$ref": f"#/$defs/{name}"}


def variants(count: int) -> Call:
    branches = [fields(kind={"const": f"k{n}"}, a=STRING, b=INTEGER) | {"required": ["kind"]} for n in range(count)]
    return Call(fields(v={"oneOf": branches}), {"v": {"kind": f"k{count - 1}", "a": "x"}})


def definitions(count: int) -> Call:
    defined = {f"D{n}": fields(a=STRING, b=INTEGER) for n in range(count)}
    return Call(fields(**{f"f{n}": reference(f"D{n}") for n in range(count)}) | {"$defs": defined}, {"f1": {"b": 1}})


def conditions(count: int) -> Call:
    rules = [{"if": fields(kind={"const": f"k{n}"}), "then": fields(**{f"f{n}": INTEGER})} for n in range(count)]
    return Call(fields(kind=STRING) | {"allOf": rules}, {"kind": f"k{count - 1}", f"f{count - 1}": 5})


def wrong_leaf(operators: int, depth: int) -> Call:
    branches = [fields(op={"const": f"op{n}"}, arg=reference("Term")) | {"required": ["op"]} for n in range(operators)]
    value: object = 5
    for _ in range(depth):
        value = {"op": "op1", "arg": value}
    schema = fields(v=reference("Term")) | {"$defs": {"Term": {"anyOf": [STRING, *branches]}}}
    return Call(schema, {"v": value}, fits=False)


def nested_objects(depth: int) -> Call:
    call = Call(fields(a=STRING), {"a": "x"})
    for _ in range(depth):
        call = Call(fields(a=STRING, inner=call.schema), {"inner": call.arguments})
    return call


def target(rig: Rig, schema: Json, page: str = "") -> list[str]:
    (rig.home / "schema.json").write_text(json.dumps(schema))
    (rig.home / "page.md").write_text(page)
    return ["--no-history", "--", *server("document_server.py", schema="schema.json", page="page.md")]


def call_cost(rig: Rig, call: Call) -> Cost:
    """Of the launch, and then of pasting the arguments and sending them."""
    with rig.screen(*target(rig, call.schema)) as tui:
        elapsed = ms(tui.started, tui.wait_in(FORM, "The probe tool"))
        tui.send(ENTER)
        settle(tui)
        sent = tui.send(paste(json.dumps(call.arguments)), ctrl("s"))
        elapsed += ms(sent, tui.wait_in(RESULT, "probe-called") if call.fits else tui.wait("not sent"))
        settle(tui)
        return elapsed, peak_mib(tui.process.pid)


def page_cost(rig: Rig, body: str) -> Cost:
    with rig.ready(*target(rig, fields(), f"page-begins\n\n{body}")) as tui:
        elapsed = ms(tui.send("3", ENTER), tui.wait_in(RESULT, "page-begins"))
        settle(tui)
        return elapsed, peak_mib(tui.process.pid)


def long_line(rig: Rig) -> Iterator[Figure]:
    (rig.home / "schema.json").write_text(json.dumps(fields()))
    for label, page in [("source", "page.js"), ("Markdown", "page.md")]:
        (rig.home / page).write_text("begins();" + "f(a, b + 1);" * (250 * 1024 // 12))
        with rig.ready("--", *server("document_server.py", schema="schema.json", page=page)) as tui:
            tui.send("3", ENTER)
            tui.wait_in(RESULT, "begins")
            tui.send("5")
            slowest = max(time_keys(tui, list("jjjjkkGkg")))
            yield Figure(f"A key in one 250 KiB line of {label}, slowest of 9", slowest, at_most=FRAME_MS)


def growth(label: str, small: Cost, large: Cost) -> Iterator[Figure]:
    for what, before, after in zip(["time", "memory"], small, large, strict=True):
        yield Figure(f"{label}: {what}", after / before, "times", at_most=12)


def schemas(rig: Rig) -> Iterator[Figure]:
    cases: list[tuple[str, Callable[[int], Call], int]] = [
        ("500 to 5,000 variants", variants, 500),
        ("500 to 5,000 `$defs`", definitions, 500),
        ("500 to 5,000 conditions", conditions, 500),
        ("5 to 50 nested objects", nested_objects, 5),
        ("A wrong leaf under 200 to 2,000 operators", lambda count: wrong_leaf(count, 5), 200),
        ("A wrong leaf 5 to 50 levels down", lambda depth: wrong_leaf(12, depth), 5),
    ]
    for label, make, size in cases:
        yield from growth(label, call_cost(rig, make(size)), call_cost(rig, make(size * 10)))


def table(columns: int, rows: int, first_cell: int = 1) -> str:
    return f"{'|a' * columns}|\n{'|-' * columns}|\n|{'w' * first_cell}|\n" + "|row|12|\n" * rows


def markdown(rig: Rig) -> Iterator[Figure]:
    cases: list[tuple[str, Callable[[int], str], int]] = [
        ("A table of 2,000 to 20,000 rows", lambda rows: table(2, rows), 2000),
        ("A table of 700 to 7,000 rows and one long cell", lambda rows: table(2, rows, rows * 9), 700),
        ("A table of 50 to 500 rows and columns", lambda size: table(size, size), 50),
        ("A list 1,000 to 10,000 levels deep", lambda depth: "- " * depth + "end", 1000),
        ("A quote 1,000 to 10,000 levels deep and lines long", lambda size: "> " * size + "line\n" * size, 1000),
    ]
    for label, make, size in cases:
        yield from growth(label, page_cost(rig, make(size)), page_cost(rig, make(size * 10)))
