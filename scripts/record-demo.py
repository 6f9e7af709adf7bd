#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["pillow==13.0.0", "pyte==0.8.2"]
# ///
"""Tours `mcp-tui --demo` in a pseudo-terminal, and writes demo.gif and the pictures of the docs in assets/.

    uv run scripts/record-demo.py target/release/mcp-tui

Without uv, install the packages above with pip. It also needs the font DejaVu Sans Mono.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests/interop"))
sys.dont_write_bytecode = True

from driver import Driver
from panes import FORM, LOG, RESULT, Tui
from picture import picture
from PIL import Image
from terminal import DOWN, ENTER, SPACE, TAB, UP, ctrl

SIZE = (110, 32)
TYPING_MS, STEP_MS, READING_MS = 90, 450, 1800


class Film:
    """Each frame's length is chosen, not measured, so the pace is the same on any machine."""

    def __init__(self, tui: Tui) -> None:
        self.tui = tui
        self.frames: list[Image.Image] = []
        self.lengths: list[int] = []

    def hold(self, length: int) -> None:
        self.tui.watch(0.08)
        self.frames.append(picture(self.tui.screen))
        self.lengths.append(length)

    def press(self, *keys: str, length: int = STEP_MS) -> None:
        for key in keys:
            self.tui.send(key)
            self.hold(length)

    def type(self, text: str) -> None:
        self.press(*text, length=TYPING_MS)
        self.hold(STEP_MS)

    def show(self, pane: str, pattern: str, length: int = READING_MS) -> None:
        self.tui.wait_in(pane, pattern)
        self.hold(length)

    def find(self, name: str) -> None:
        self.press(ctrl("p"))
        self.type(name)
        self.press(ENTER)

    def save(self, path: Path) -> None:
        # With one palette for all frames, each needs only what changed.
        width, height = self.frames[0].size
        samples = self.frames[::4]
        sheet = Image.new("RGB", (width, height * len(samples)))
        for index, frame in enumerate(samples):
            sheet.paste(frame, (0, height * index))
        palette = sheet.quantize(255, Image.Quantize.MAXCOVERAGE)
        first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self.frames)
        first.save(path, save_all=True, append_images=rest, duration=self.lengths, loop=0)


def tour(film: Film) -> dict[str, Image.Image]:
    """Returns the frames that serve as still pictures, by name."""
    film.show(FORM, "Adds two numbers", 1200)
    film.press(ENTER)
    film.type("2")
    film.press(TAB)
    film.type("40")
    film.press(ENTER)
    film.show(RESULT, "42")

    film.find("plan_trip")
    film.press(ctrl("x"), length=READING_MS)
    stills = {"form": film.frames[-1]}
    film.press(ctrl("s"))
    film.show(RESULT, "nights")
    stills["screen"] = film.frames[-1]

    film.find("find_trains")
    film.press(ENTER)
    film.show(RESULT, "Bergen Express")
    film.tui.leave_form()
    film.press("5", "l", "l", "l", SPACE)
    film.press(DOWN, length=READING_MS)
    stills["table"] = film.frames[-1]

    film.find("book_train")
    film.press("\0", length=READING_MS)
    film.press(DOWN, ENTER, ENTER)
    film.show(RESULT, "is yours")

    film.find("slow")
    film.tui.send(ENTER)
    for step in range(1, 5):
        film.show(RESULT, f"[{step}-5]/5|✓", STEP_MS)
    film.show(RESULT, "✓", 900)

    film.find("ask_name")
    film.tui.send(ENTER)
    film.show("demo asks", "Who is there", 1200)
    film.press(ctrl("u"))
    film.type("Ada")
    film.press(TAB, SPACE, DOWN, ENTER, ctrl("s"))
    film.show(RESULT, "Ada")

    film.tui.leave_form()
    film.press("6", "/")
    film.type("tool:plan_trip")
    film.press(ENTER, UP)
    film.show(LOG, "→ tools/call plan_trip", 2 * READING_MS)
    return stills


def other_stills(tui: Tui) -> dict[str, Image.Image]:
    """The pictures of what the film leaves out."""
    tui.wait("Events 1")
    scenes = [
        ("skill", ["8", ENTER], "Call find_trains"),
        ("events", ["9", "s"], "5 occurrences"),
        (
            "load",
            ["s", "1", "j", ENTER, "hello", "\x1bm", "1,8,32", "\t", "1", ENTER],
            r"done[\s\S]*calls that took up to",
        ),
    ]
    stills = {}
    for name, keys, awaited in scenes:
        for key in keys:
            tui.send(key)
            tui.watch(0.2)
        tui.wait(awaited)
        tui.watch(0.3)
        stills[name] = picture(tui.screen)
    return stills


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="a build of mcp-tui")
    os.environ["MCP_TUI"] = str(parser.parse_args().binary.resolve())
    with tempfile.TemporaryDirectory() as home, Driver(Path(home)).screen("--demo", size=SIZE) as tui:
        film = Film(tui)
        stills = tour(film)
    with tempfile.TemporaryDirectory() as home, Driver(Path(home)).screen("--demo", size=SIZE) as tui:
        stills |= other_stills(tui)
    for name, still in stills.items():
        still.save(ROOT / f"assets/{name}.png", optimize=True)
    film.save(ROOT / "assets/demo.gif")


if __name__ == "__main__":
    main()
