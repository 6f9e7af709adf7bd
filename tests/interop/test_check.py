"""`check` raises no false alarm: each finding in a real server is one that the specification states."""

import json
import re

import pytest
from servers import ALL, package

UNMET = 6

# The older SDKs answer -32603, 0 or 404 where -32602 belongs.
OWN_CODES = {"unknown-prompt", "unknown-resource"}

# For each server: the MUST rules that it breaks, and the SHOULD rules.
EXPECTED = {
    "everything-2026": (set(), set()),
    "everything-2025": (set(), OWN_CODES),
    "everything-0.6.2": (set(), OWN_CODES),
    "everything-http": ({"foreign-origin", "ended-session"}, set()),
    "everything-sse": ({"foreign-origin"}, set()),
    "filesystem": (set(), set()),
    "memory": (set(), set()),
    # A tool without arguments gets an inputSchema with no type. The 2025-11-25 schema requires `type: "object"`.
    "genkit": ({"tool-schema"}, OWN_CODES),
    "typescript-2": (set(), set()),
    # The SDK leaves Origin to a middleware, and this server has none.
    "typescript-2-http": ({"foreign-origin"}, set()),
    "python-2": (set(), set()),
    "python-2-http": (set(), set()),
    # This SDK dies of an unknown method.
    "python-1": ({"crash"}, OWN_CODES),
    "python-1-ws": ({"crash"}, OWN_CODES),
}


@pytest.mark.parametrize("server", ALL)
def test_findings(mcp, target, server):
    musts, shoulds = EXPECTED[server]
    report = json.loads(mcp.run("check", "--json", *target(server), status=UNMET if musts else 0).stdout)
    assert report["checked"] and "unfinished" not in report
    for level, expected in (("MUST", musts), ("SHOULD", shoulds)):
        assert {finding["id"] for finding in report["findings"] if finding["level"] == level} == expected


@pytest.mark.parametrize("server", ["everything-http", "typescript-2-http", "python-2-http"])
@pytest.mark.parametrize(
    ("scenario", "rule"),
    [("dns-rebinding-protection", "foreign-origin"), ("server-session-lifecycle", "ended-session")],
)
def test_the_official_suite_comes_to_the_same_verdict(mcp, url_of, server, scenario, rule):
    suite = package("@modelcontextprotocol/conformance", "server", "--url", url_of(server), "--scenario", scenario)
    said = mcp.execute(suite, status=None).stdout
    (failed,) = re.findall(r"(\d+) failed", said)
    report = json.loads(mcp.run("check", "--json", "--url", url_of(server), status=None).stdout)
    assert any(finding["id"] == rule for finding in report["findings"]) == (failed != "0"), said


def test_both_eras_are_checked(mcp, target):
    checked = mcp.json("check", *target("python-2"))["checked"]
    assert checked == ["python-2 1.0.0 in 2026-07-28", "python-2 1.0.0 in 2025-11-25"]
