"""The npm packages, made of the binary under test and installed from their files."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from driver import Driver
from servers import HERE

FRAMES = b'{ "jsonrpc":"2.0", "method":"a" }\r\n\xff not JSON\n{"unended":'


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm")
    subprocess.run(["node", HERE.parents[1] / "npm/pack.js", os.environ["MCP_TUI"], folder], check=True)
    packages = list(folder.glob("*.tgz"))
    assert len(packages) == 2
    install = ["npm", "install", "--offline", "--ignore-scripts", "--no-audit", "--prefix", folder, *packages]
    subprocess.run(install, check=True)
    return folder / "node_modules/.bin/mcp-tui"


@pytest.fixture(params=["in its place", "as a child"])
def launched(request, installed, tmp_path):
    driver = Driver(tmp_path)
    driver.binary = str(installed)
    if request.param == "as a child":
        Path(tmp_path, "old-node.cjs").write_text("delete process.execve;")
        driver.env["NODE_OPTIONS"] = f"--require {tmp_path}/old-node.cjs"
    return driver


def test_output_and_exit_status_are_the_binarys(launched):
    assert launched.text("call", "add", "a=2", "b=40", "--demo") == "42"
    assert "always fails" in launched.run("call", "fail", "--demo", status=5).stderr


def test_the_screen_gets_the_terminal(launched):
    with launched.screen("--demo") as tui:
        tui.wait("Events 1")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_binary(launched, number):
    with launched.start("listen", "--demo") as running:
        running.wait_for(lambda: "listening" in running.stderr)
        running.process.send_signal(number)
        assert running.process.wait(10) in (128 + number, -number)


def test_a_tap_stays_byte_for_byte(launched):
    done = subprocess.run(
        [launched.binary, "tap", "--", "cat"], input=FRAMES, env=launched.env, capture_output=True, check=True
    )
    assert done.stdout == FRAMES
