"""Times mcp-tui on a scripted server, in a 120x40 pseudo-terminal and through its commands.

The exit status is 1 if a measure could not be taken. A missed goal is only marked, since it depends on the machine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import commands
import documents
import endurance
import kept
import large
import recordings
import report
import screen
import versus
from report import Figure
from rig import HERE, Rig

INSPECTOR = "@modelcontextprotocol/inspector@2.19.0"
Measure = Callable[[Rig], Iterator[Figure]]

GROUPS: dict[str, tuple[str, list[Measure]]] = {
    "versus": (
        "Beside the official Inspector",
        [versus.launch, versus.many_tools, versus.flood, versus.result, versus.one_call],
    ),
    "cli": ("Commands", [commands.commands, commands.extensions]),
    "kept": ("Sessions, reloading, load and fuzzing", [kept.session, kept.reloading, kept.load, kept.fuzz]),
    "wire": ("Transports", [commands.transports]),
    "large": ("Large inputs", [large.million, large.flood_keys, large.huge_result, large.table, large.wide_form]),
    "screen": ("The screen", [screen.features, screen.idle, screen.watch, documents.long_line]),
    "tasks": (
        "Saved calls, clients, load and extensions on the screen",
        [screen.saved_calls, screen.clients, screen.bulk, screen.extensions],
    ),
    "growth": ("Ten times the input", [large.scaling, documents.schemas, documents.markdown]),
    "record": ("The tap and recordings", [recordings.tap, recordings.recording, recordings.replay]),
    "endurance": ("Endurance, in one run", [endurance.restarts, endurance.limits]),
}


def name_of(measure: Measure) -> str:
    return measure.__name__.replace("_", "-")


def parse_arguments() -> argparse.Namespace:
    names = {group: [name_of(measure) for measure in measures] for group, (_, measures) in GROUPS.items()}
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=__doc__,
        epilog="groups and their measures:\n" + "\n".join(f"  {group:11}{' '.join(names[group])}" for group in names),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("binary", type=Path, help="a release build of mcp-tui")
    parser.add_argument("names", nargs="*", help="groups or measures (default: all)")
    parser.add_argument("--inspector", type=Path, metavar="PATH", help="the official Inspector's mcp-inspector")
    parser.add_argument("--install-inspector", action="store_true", help=f"install {INSPECTOR} under target/")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="runs for each median (default: 3)")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.names).difference(names, *names.values()):
        parser.error(f"no such measure: {', '.join(sorted(unknown))}")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    for program in filter(None, [arguments.binary, arguments.inspector]):
        if not (program.is_file() and os.access(program, os.X_OK)):
            parser.error(f"{program} is not a program")
    return arguments


def install_inspector() -> Path:
    folder = HERE.parent / "target/bench/inspector"
    options = ["--prefix", str(folder), "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
    subprocess.run(["npm", "install", *options, INSPECTOR], stdout=sys.stderr, check=True)
    return folder / "node_modules/.bin/mcp-inspector"


def take(measure: Measure, runs: int, inspector: Path | None) -> list[Figure]:
    samples = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as home:
            samples.append(list(measure(Rig(Path(home), inspector))))
    return [report.median(figures) for figures in zip(*samples, strict=True)]


def main() -> None:
    arguments = parse_arguments()
    os.environ["MCP_TUI"] = str(arguments.binary.resolve())
    inspector = install_inspector() if arguments.install_inspector else arguments.inspector
    version = subprocess.check_output([os.environ["MCP_TUI"], "--version"], text=True).strip()
    print(f"{version} on {report.hardware()}. Runs for each median: {arguments.runs}.")
    failed = []
    for group, (title, measures) in GROUPS.items():
        figures = []
        for measure in measures:
            if arguments.names and not {group, name_of(measure)} & set(arguments.names):
                continue
            try:
                runs = 1 if group == "endurance" else arguments.runs
                figures += take(measure, runs, inspector and inspector.absolute())
            except (TimeoutError, ChildProcessError) as error:
                failed.append(name_of(measure))
                print(f"{name_of(measure)} failed: {error}", file=sys.stderr)
        if figures:
            print(f"\n## {title}\n\n{report.table(figures)}", flush=True)
    if failed:
        sys.exit(f"could not measure: {', '.join(failed)}")


if __name__ == "__main__":
    main()
