import re
import shutil
from itertools import count
from pathlib import Path

import pytest
from mock_model import mock_model

EXAMPLES = Path(__file__).parents[3] / "examples"
KEY = "a-key-of-the-test"


@pytest.fixture
def example(relic, monkeypatch):
    shutil.copytree(EXAMPLES, ".", dirs_exist_ok=True)
    declared = Path("react.toml").read_text()
    Path("react.toml").write_text(declared.replace("size = 20", "size = 5").replace("= 50", "= 6"))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    relic("register", "react.toml", "--seed", 1)

    def run(answer, status=0):
        with mock_model(answer) as address:
            monkeypatch.setenv("OPENAI_BASE_URL", address)
            return relic("run", "react", "--code", "react", "--concurrency", 4, status=status)

    return run


def wander(request, headers):
    assert headers["Authorization"] == f"Bearer {KEY}"
    system, opening, *later = (message["content"] for message in request["messages"])
    if "think:" in system and not later:
        return "think: \x1b[2J[bold]<script>I will look around."
    places = re.findall(r"a (\w+ \d+)", opening)
    return f"> go to {places[len(later) // 2 % len(places)]}\nYou arrive."


def test_the_example_plays_through_a_flaky_server(example, relic):
    failed, calls = set(), count()

    def flaky(request, headers):
        if next(calls) % 5 == 0 and repr(request) not in failed:
            failed.add(repr(request))
            return (429, 503)[len(failed) % 2]
        return wander(request, headers)

    said = example(flaky).out
    assert failed and "scored as declared" not in said and "only the game's text" in said
    query = "SELECT arm, sum(tokens), sum(steps) FROM episodes GROUP BY arm ORDER BY arm"
    assert relic("sql", query, "--csv").out.split()[1:] == ["act,300,30", "react,350,30"]
    thoughts = relic("sql", "SELECT thought FROM turns WHERE step IS NULL").out
    assert thoughts.count("[bold]<script>I will") == 5 and "\x1b" not in thoughts
    relic("report", "react", "--out", "react.html")
    page = Path("react.html").read_text()
    assert "[bold]&lt;script&gt;I will look" in page and "\x1b" not in page
    relic("replay", "--out", "react.jsonl")
    assert KEY not in Path("react.jsonl").read_text()


def test_the_example_pauses_when_the_key_is_refused_and_binds_its_prompts(example, relic):
    assert "HTTP Error 401" in example(lambda *request: 401, status=2).err
    prompts = Path("react/prompts.json")
    prompts.write_text(prompts.read_text().replace("house", "flat"))
    assert "prompts.json has changed" in example(wander, status=3).err
    shutil.copy(EXAMPLES / "react/prompts.json", prompts)
    assert "scored as declared" not in example(wander).out
