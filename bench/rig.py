"""What the measures share: the scripted server, a clean home, and ways to time the binary."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE

from driver import Driver
from panes import FORM, RESULT, Tui
from processes import PATIENCE, listening
from terminal import ENTER, Terminal

HERE = Path(__file__).resolve().parent
MIB, MILLION = 1 << 20, 1_000_000
# The goal for any key.
FRAME_MS = 16
Option = str | int | Path


def server(script: str = "stdio_server.py", /, **options: Option) -> list[str]:
    """The command of the scripted server, whose options are listed in stdio_server.py."""
    return [sys.executable, str(HERE / script), *(f"{name}={value}" for name, value in options.items())]


def stdio(**options: Option) -> list[str]:
    return ["--", *server(**options)]


def ms(start: float, end: float | None = None) -> float:
    return ((end or time.perf_counter()) - start) * 1000


class Rig(Driver):
    def __init__(self, home: Path, inspector: Path | None) -> None:
        super().__init__(home)
        self.inspector = inspector
        self.env |= {"PYTHONDONTWRITEBYTECODE": "1", "MCP_INSPECTOR_SECRET_STORE": "memory"}

    @contextmanager
    def target(self, transport: str, **options: Option) -> Iterator[list[str]]:
        """The arguments that name the scripted server on a transport."""
        if transport == "stdio":
            yield stdio(**options)
            return
        with listening(server("web_server.py", **options), self.env) as port:
            scheme = "ws" if transport == "ws" else "http"
            yield ["--transport", transport, "--url", f"{scheme}://127.0.0.1:{port}/{transport}"]

    def time_program(self, command: list[str], expected: str) -> float:
        """Milliseconds to a successful exit. The output goes to a file, so that reading it is not timed."""
        output = self.home / "output"
        with output.open("wb") as file:
            started = time.perf_counter()
            done = subprocess.run(
                command,
                env=self.env,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.PIPE,
                # Without a timeout the exit is awaited, not polled for. mcp-tui has a timeout of its own.
                check=False,
            )
            elapsed = ms(started)
        if done.returncode or expected.encode() not in output.read_bytes():
            raise ChildProcessError(f"{command} exited with {done.returncode}, wanting {expected!r}\n{done.stderr!r}")
        return elapsed

    def time_command(self, *arguments: str, expected: str) -> float:
        return self.time_program([self.binary, *arguments], expected)

    @contextmanager
    def ready(self, *arguments: str) -> Iterator[Tui]:
        """The screen, at rest with the first tool showing."""
        with self.screen(*arguments) as tui:
            tui.wait_in(FORM, r"The \w+ tool")
            settle(tui)
            yield tui


def settle(terminal: Terminal, quiet: float = 0.05) -> None:
    """Waits until nothing is drawn, so that the next output is the next key's."""
    deadline = time.perf_counter() + PATIENCE
    while terminal.read(quiet):
        if time.perf_counter() > deadline:
            raise TimeoutError(f"the screen never came to rest\n{terminal.text}")


def time_call(tui: Tui, expected: str) -> float:
    """Calls the first tool, and gives the milliseconds from Enter to its result."""
    tui.send(ENTER)
    settle(tui)
    return ms(tui.send(ENTER), tui.wait_in(RESULT, expected))


def time_keys(terminal: Terminal, keys: list[str]) -> list[float]:
    """Milliseconds from each key to the frame that answers it, on a screen that is otherwise at rest."""
    times = []
    settle(terminal)
    for key in keys:
        sent = terminal.send(key)
        if not terminal.read(PATIENCE):
            raise TimeoutError(f"nothing was drawn for {key!r}\n{terminal.text}")
        times.append(ms(sent, terminal.drawn))
        settle(terminal, 0.02)
    return times


class Pipe:
    """The least that a client can do, to show the server's own time."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        if process.stdin is None or process.stdout is None:
            raise ValueError("the server's input and output must be pipes")
        self.process = process
        self.requests = process.stdin
        self.answers = process.stdout

    def ask(self, method: str, **params: object) -> float:
        """Milliseconds to the answer."""
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
        started = time.perf_counter()
        self.requests.write(request)
        self.requests.flush()
        for line in self.answers:
            if line.startswith(b'{"jsonrpc":"2.0","id"'):
                return ms(started)
        raise ChildProcessError(f"the server did not answer {method}")


@contextmanager
def pipe(rig: Rig, command: list[str]) -> Iterator[Pipe]:
    with subprocess.Popen(command, env=rig.env, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, bufsize=MIB) as process:
        yield Pipe(process)


def launch_floor(rig: Rig, **options: Option) -> float:
    """The server's own milliseconds from its launch to its list of tools."""
    started = time.perf_counter()
    with pipe(rig, server(**options)) as client:
        client.ask("tools/list")
        return ms(started)


def call_floor(rig: Rig, tool: str, **options: Option) -> float:
    with pipe(rig, server(**options)) as client:
        client.ask("ping")
        return client.ask("tools/call", name=tool)
