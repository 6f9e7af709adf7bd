"""The official SDKs' clients call without a pause through `tap --watch`, while the server is saved 100 times."""

import json
import re
import time

import pytest
from processes import background
from servers import javascript, python

CLIENTS = {
    "typescript-legacy": javascript("caller", "1"),
    "typescript-modern": javascript("caller", "2"),
    "python-legacy": python("python-1", "caller", "1"),
    "python-modern": python("python-2", "caller", "2"),
}


def source(version):
    if version % 7 == 0:
        return f'throw new Error("broken version-{version}");'
    return f"export const version = {version};"


@pytest.mark.parametrize("name", CLIENTS)
def test_each_call_gets_one_answer_from_code_no_older_than_the_last_save(mcp, name):
    (mcp.home / "src").mkdir()
    code, log, recording = mcp.home / "src/code.mjs", mcp.home / "calls", mcp.home / "tap.jsonl"
    code.write_text(source(1))
    tap = [mcp.binary, "tap", "--record", str(recording), "--watch", str(code.parent), "--"]
    draft, saves = mcp.home / "draft", {}
    with background(CLIENTS[name] + tap + javascript("edited", str(code), str(log)), mcp.env) as client:
        for version in range(2, 102):
            # Each tenth save comes while the restart for the one before is under way.
            if version % 10 == 0:
                time.sleep(0.06)
            else:
                client.wait_for(lambda last=version - 1: re.search(rf"version-{last}\b", client.stdout[-4000:]))
            draft.write_text(source(version))
            draft.replace(code)
            saves[version] = time.time()
        client.wait_for(lambda: client.stdout.count("version-101") == 4)
        answers = [json.loads(line) for line in client.stdout.splitlines()]
    assert sorted(answer["call"] for answer in answers) == list(range(1, len(answers) + 1))
    for answer in answers:
        newest = max((version for version, saved in saves.items() if saved < answer["sent"]), default=1)
        assert int(re.search(r"version-(\d+)", answer["text"])[1]) >= newest, answer
    ran = sorted(map(int, log.read_text().split()))
    assert ran == sorted(answer["call"] for answer in answers if "broken" not in answer["text"])
    assert ('"method":"initialize"' in recording.read_text()) == name.endswith("legacy")
    print(f"{name}: {len(answers)} calls, {len(answers) - len(ran)} of them to broken code")
