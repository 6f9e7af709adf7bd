"""Every client scenario of the official suite; a required one runs in each revision that requires it."""

import tomllib
from pathlib import Path

import pytest
from referee import client_scenarios, judge

TABLE = tomllib.loads(Path(__file__).with_name("scenarios.toml").read_text())
REQUIRED = TABLE["required"]
STATUSES = dict.fromkeys(TABLE["refusals"], 3) | dict.fromkeys(TABLE["tampered"], 5)


def runs():
    for revision, scenarios in [*REQUIRED.items(), (None, TABLE["optional"])]:
        for scenario, checks in scenarios.items():
            yield pytest.param(scenario, revision, checks, id=f"{revision or 'optional'}:{scenario}")


@pytest.mark.parametrize(("scenario", "revision", "checks"), list(runs()))
def test_scenario(scenario, revision, checks, tmp_path):
    verdict = judge(scenario, revision, tmp_path)
    assert verdict.problems == []
    assert verdict.passed, verdict.log
    assert verdict.client_status == STATUSES.get(scenario, 0), verdict.log
    assert verdict.successes >= checks, verdict.log


@pytest.mark.parametrize(("revision", "count"), [("2025-11-25", 18), ("2026-07-28", 32)])
def test_every_required_scenario_must_pass(revision, count):
    assert set(REQUIRED[revision]) == client_scenarios("--requirements", revision)
    assert len(REQUIRED[revision]) == count


def test_all_48_scenarios_must_pass():
    everything = client_scenarios()
    assert set(TABLE["optional"]).union(*REQUIRED.values()) == everything
    assert len(everything) == 48
