"""Skills and Events, on a server of the official TypeScript SDK."""

import json
from pathlib import Path

import pytest
from processes import free_port, listening
from servers import javascript

SKILL = "---\nname: notes\ndescription: >\n  Take notes,\n  in Å.\nmetadata: {version: '1.10'}\n---\n# Notes\n"
PICTURE = bytes(range(256))


@pytest.fixture(params=["stdio", "http"])
def target(request, mcp):
    folder = mcp.home / "skills/notes"
    (folder / "more files").mkdir(parents=True)
    (folder / "SKILL.md").write_text(SKILL)
    (folder / "more files/å.png").write_bytes(PICTURE)
    receiver = free_port()
    mcp.env |= {"SKILLS": str(folder.parent), "RECEIVER": f"http://127.0.0.1:{receiver}"}
    options = ["--webhook-port", str(receiver)]
    if request.param == "stdio":
        yield [*options, "--", *javascript("extensions")]
    else:
        with listening(javascript("extensions", "http"), mcp.env) as port:
            yield [*options, "--url", f"http://127.0.0.1:{port}/mcp"]


def test_a_skill_its_files_and_its_directories_are_read(mcp, target):
    assert mcp.run("skill", "notes", *target).stdout == SKILL
    assert mcp.text("skill", "notes", ".", *target).split("\n")[-1] == "more files/"
    mcp.run("skill", "notes", "more files/å.png", "--output", "copy", *target)
    assert Path(mcp.home, "copy").read_bytes() == PICTURE


def test_check_finds_no_fault_in_either_extension(mcp, target):
    report = json.loads(mcp.run("check", "--json", *target, status=None).stdout)
    assert [finding for finding in report["findings"] if finding["id"].startswith(("skill", "event"))] == []


@pytest.mark.parametrize("delivery", ["push", "poll", "webhook"])
def test_each_delivery_brings_every_beat_once_and_goes_on_from_its_cursor(mcp, target, delivery):
    def listen(*options):
        arguments = ["--event", "beat", "region=nø", "--delivery", delivery, "--record", "log", *options]
        done = mcp.run("listen", *arguments, *target)
        assert "warning" not in done.stderr
        numbers = [json.loads(line)["data"]["number"] for line in done.stdout.splitlines()]
        return sorted(numbers), done.stderr.splitlines()[-1].split()[0]

    # Long enough for a webhook's subscription to be refreshed.
    first, cursor = listen("--count", "30")
    assert len(set(first)) == 30
    assert first[:20] == list(range(first[0], first[0] + 20))
    recording = (mcp.home / "log").read_text()
    if delivery == "webhook":
        assert recording.count("events/subscribe") >= 2
        assert "events/unsubscribe" in recording
        assert "whsec_" not in recording
    (mcp.home / "log").unlink()
    second, _ = listen("--count", "30", cursor)
    # The SDK's cursor may lie a little before the last beat, but never after it.
    assert second[0] <= first[-1] + 1


def test_the_screen_reads_a_skill_and_keeps_a_subscription_across_a_restart(mcp):
    with mcp.screen("--demo") as tui:
        tui.wait("Events 1")
        tui.send("8\r")
        tui.wait("its size and digest are as listed")
        tui.send("9s")
        tui.wait("2 occurrences")
        tui.send("R")
        tui.wait("5 occurrences")
        assert "gap" not in tui.text and "duplicate" not in tui.text
        tui.send("s")
        tui.wait("unsubscribed")
