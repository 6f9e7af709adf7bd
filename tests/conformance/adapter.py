"""The client that the conformance suite runs: it turns a scenario into ordinary mcp-tui commands.

The suite gives the server's URL as the last argument, and the rest in MCP_CONFORMANCE_* variables.
No revision is passed on, so the era is found as it would be for a user.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
CONTEXT: dict[str, Any] = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
# The suite expects this client id, and nothing fetches it.
CLIENT_METADATA_URL = "https://conformance-test.local/client-metadata.json"
# The options for what a scenario gives, as they take it: a value, or a file.
VALUES = {
    "client_id": "--client-id",
    "client_secret": "--client-secret",
    "signing_algorithm": "--signing-algorithm",
    "idp_issuer": "--idp",
    "idp_client_id": "--idp-client-id",
}
FILES = {"private_key_pem": "--signing-key", "idp_id_token": "--idp-token", "valid_jwt": "--workload-jwt"}


def login_options(home: Path) -> list[str]:
    options = ["--browser", "curl -sL"]
    if SCENARIO == "auth/basic-cimd":
        options += ["--client-metadata-url", CLIENT_METADATA_URL]
    if SCENARIO == "auth/client-credentials-basic":
        options += ["--client-credentials"]
    if SCENARIO.startswith("auth/dpop"):
        options += ["--dpop"]
    options += [f"{option}={CONTEXT[name]}" for name, option in VALUES.items() if name in CONTEXT]
    for name, option in FILES.items():
        if name in CONTEXT:
            (home / name).write_text(CONTEXT[name])
            options += [option, str(home / name)]
    return options


class Client:
    def __init__(self, url: str, home: Path) -> None:
        self.options = ["--url", url, "--json", "--elicit", "accept", *login_options(home)]
        self.env = os.environ | {"HOME": str(home), "XDG_STATE_HOME": str(home), "XDG_CONFIG_HOME": str(home)}
        self.env |= {"MCP_TUI_KEYRING": "off", "no_proxy": "localhost,127.0.0.1"}

    def run(self, *arguments: str) -> dict[str, Any]:
        command = [os.environ["MCP_TUI"], *arguments, *self.options]
        done = subprocess.run(command, env=self.env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False)
        if done.returncode:
            sys.exit(done.returncode)
        return json.loads(done.stdout)

    def listed(self, kind: str) -> list[dict[str, Any]]:
        return self.run("list", kind).get(kind, [])

    def call(self, name: str, arguments: dict[str, Any]) -> None:
        # Some scenarios ask for arguments that break their own schema.
        self.run("call", name, "--args", json.dumps(arguments), "--force")

    def call_every_tool(self) -> None:
        for tool in self.listed("tools"):
            self.call(tool["name"], {})


def play(client: Client) -> None:
    match SCENARIO:
        case "initialize":
            client.run("info")
        case "tools_call":
            client.call("add_numbers", {"a": 2, "b": 3})
        case "request-metadata":
            # Roots and sampling are declared, and so checked, only when there is a way to answer them.
            client.run("list", "tools", "--root", ".", "--sampling-command", "echo unused")
        case "json-schema-ref-no-deref":
            client.listed("tools")
        case "http-standard-headers":
            client.call_every_tool()
            client.run("read", client.listed("resources")[0]["uri"])
            client.run("prompt", client.listed("prompts")[0]["name"])
        case "http-custom-headers":
            for call in CONTEXT["toolCalls"]:
                client.call(call["name"], call["arguments"])
        case "json-schema-2020-12-preservation":
            schemas = {tool["name"]: tool["inputSchema"] for tool in client.listed("tools")}
            client.call("json_schema_echo", {"schema": schemas["json_schema_2020_12_tool"]})
        case "sep-2640-client-no-prefetch":
            client.listed("skills")
        case _ if SCENARIO.startswith("sep-2640-client-verify"):
            client.run("skill", "pdf-processing")
            client.run("skill", "pdf-processing", "references/FORMS.md")
        case _ if SCENARIO.startswith("auth/"):
            client.call("test-tool", {})
        case _:
            client.call_every_tool()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        play(Client(sys.argv[-1], Path(folder)))
