#!/usr/bin/env python3
"""Compares what `mcp-tui --as` prints with what the real clients give their models.

    scripts/compare_clients.py BINARY --runner COMMAND [--client ID]... [--catalogue FILE]... [--server COMMAND]...

The runner starts a real client against a mock model, away from any network. It is called as

    COMMAND CLIENT [--call TOOL]... -- SERVER COMMAND...

with the server named `srv`, and prints `{"version", "tools": [{"name", "description", "inputSchema"}], "results": {TOOL:
text}}`. Without a catalogue or a server, the oddities of `odd_tools.py` are compared. Nothing is kept of what a client
has sent.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

CLIENTS = ["claude-code", "codex", "gemini-cli", "copilot-cli"]
SERVER = [sys.executable, str(Path(__file__).with_name("odd_tools.py"))]
SCENARIOS = ["definitions", "results", "one-mistype", "two-pages"]
# A shorter stretch of text could turn up by chance.
TELLING = 6
# The parameter that Gemini CLI adds has its description in our own words.
ADDED = "wait_for_previous"


class Ours:
    """The binary, with a config file that names the server as the runner does."""

    def __init__(self, binary: str, server: list[str], folder: Path) -> None:
        config = folder / "servers.json"
        config.write_text(json.dumps({"mcpServers": {"srv": {"command": server[0], "args": server[1:]}}}))
        self.binary = binary
        self.target = ["--config", str(config), "--server", "srv", "--cwd", os.getcwd()]
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}

    def ask(self, *words: str) -> Any:
        command = [self.binary, *words, "--json", *self.target]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True, check=False)
        return json.loads(done.stdout or "{}")


def kept(sent: str, given: str) -> tuple[int, int]:
    """How much of a text's beginning, and of its end, reaches the model."""

    def longest(backwards: bool) -> int:
        least, most = 0, len(sent)
        while least < most:
            length = (least + most + 1) // 2
            part = sent[-length:] if backwards else sent[:length]
            least, most = (length, most) if part in given else (least, length - 1)
        return least if least >= TELLING else 0

    return longest(False), longest(True)


def parts_kept(result: dict[str, Any], given: str) -> list[object]:
    blocks = [block.get("resource", block) for block in result.get("content", [])]
    texts = [block[key] for block in blocks for key in ("text", "uri") if key in block]
    if "structuredContent" in result:
        texts.append(json.dumps(result["structuredContent"], separators=(",", ":"), ensure_ascii=False))
    return [*(kept(text, given) for text in texts), given.count("<image>")]


def comparable(tool: dict[str, Any], listed: set[str]) -> tuple[object, object]:
    """A tool's schema, and as much of its description as is the server's own."""
    tool["inputSchema"].get("properties", {}).get(ADDED, {}).pop("description", None)
    description = tool["description"] or ""
    if description not in listed:
        description = description.partition("\n\n")[2] or description.rpartition("… [")[0]
    return tool["inputSchema"], description


def differences(ours: Ours, runner: list[str], client: str, server: list[str]) -> Iterator[str]:
    listed = ours.ask("list", "tools").get("tools", [])
    # The `environment` of two runs differs in more than the client's doing.
    harmless = [tool["name"] for tool in listed if (tool.get("annotations") or {}).get("readOnlyHint") is True]
    calls = [name for name in harmless if name != "environment"] if "--catalogue" not in server else []
    words = [word for name in calls for word in ("--call", name)]
    real = json.loads(subprocess.run([*runner, client, *words, "--", *server], capture_output=True, check=True).stdout)
    report = ours.ask("list", "tools", "--as", client)
    if report["version"] != real["version"]:
        yield f"the profile is of {report['version']}, and the client is {real['version']}"
    descriptions = {tool.get("description") for tool in listed}
    theirs, own = ({tool["name"]: comparable(tool, descriptions) for tool in one["tools"]} for one in (real, report))
    for name in sorted(theirs.keys() | own.keys()):
        if theirs.get(name) != own.get(name):
            yield f"{name}\n    real  {theirs.get(name)!s:.600}\n    ours  {own.get(name)!s:.600}"
    for name, given in real["results"].items():
        if given is not None:
            result = ours.ask("call", name, "--force")
            text = ours.ask("call", name, "--force", "--as", client).get("text", "")
            if parts_kept(result, given) != parts_kept(result, text):
                yield f"{name} keeps {parts_kept(result, given)}, and we say {parts_kept(result, text)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=os.path.abspath)
    parser.add_argument("--runner", type=shlex.split, required=True)
    parser.add_argument("--client", action="append", choices=CLIENTS)
    parser.add_argument("--catalogue", action="append", default=[], help="a file that holds a result of tools/list")
    parser.add_argument(
        "--server", action="append", default=[], type=shlex.split, help="its read-only tools are called"
    )
    options = parser.parse_args()
    servers = [*([*SERVER, "--catalogue", file] for file in options.catalogue), *options.server]
    count = 0
    for server in servers or [[*SERVER, scenario] for scenario in SCENARIOS]:
        for client in options.client or CLIENTS:
            with tempfile.TemporaryDirectory() as folder:
                found = list(differences(Ours(options.binary, server, Path(folder)), options.runner, client, server))
            print(f"{client} on {server[-1]}: {len(found) or 'no'} differences", *found, sep="\n  ", flush=True)
            count += len(found)
    sys.exit(1 if count else 0)


if __name__ == "__main__":
    main()
