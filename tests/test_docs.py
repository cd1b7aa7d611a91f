"""Every page's shell and Python blocks work as printed, in order, in an empty folder."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from tui.cli import group

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("archives/*.md")])
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
RUNNERS = {"sh": ["bash", "-e", "-o", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def name_of(page):
    return str(page.relative_to(ROOT))


def every_command(command=group, words=()):
    if words:
        yield words, command
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from every_command(command.get_command(None, name), (*words, name))


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(kind in RUNNERS for kind, _, _ in blocks(p))], ids=name_of
)
def test_a_pages_commands_work_as_printed(page, tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    (folder / "archives").symlink_to(ROOT / "archives")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for kind, title, text in blocks(page):
        if title:
            (folder / title).write_text(text, encoding="utf-8")
        elif kind in RUNNERS:
            done = subprocess.run(
                [*RUNNERS[kind], text],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_a_pages_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_command_is_in_the_manual_and_its_help_has_an_example_with_real_options():
    manual = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    commands = dict(every_command())
    for words, command in commands.items():
        assert f"`{' '.join(words)}" in manual
        examples = re.findall(r"relic-ledger (.*)", command.help.partition("Example")[2])
        assert examples, words
        for example in map(shlex.split, examples):
            used = commands.get(tuple(example[:2])) or commands[tuple(example[:1])]
            known = {option for parameter in used.params for option in parameter.opts}
            assert {word for word in example if re.match(r"--\w", word)} <= known, example


@pytest.mark.parametrize(("typed", "offered"), [("ver", "verify"), ("replay --eng", "--engine")])
def test_the_shell_completes_commands_and_options(typed, offered):
    environment = os.environ | {
        "_RELIC_LEDGER_COMPLETE": "bash_complete",
        "COMP_WORDS": f"relic-ledger {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    done = subprocess.run([sys.executable, "-m", "tui"], env=environment, capture_output=True)
    assert done.stdout.decode().split() == [f"plain,{offered}"]
