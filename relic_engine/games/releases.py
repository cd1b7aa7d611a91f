"""ALFWorld's releases of its games, and how a game of one is played in the wording of another.

The releases hold the same problems. 2.1.2 reworded three texts and added the command `help`.
"""

import re
from copy import replace
from typing import NamedTuple

from relic_engine.games.gamefile import GameFile


class Release(NamedTuple):
    version: str
    tag: str
    """The release of ALFWorld's code, on GitHub, that the zip is attached to."""
    sha256: str

    @property
    def file_name(self) -> str:
        return f"json_{self.version}_tw-pddl.zip"

    @property
    def url(self) -> str:
        return f"https://github.com/alfworld/alfworld/releases/download/{self.tag}/{self.file_name}"


_SHA256 = {
    ("2.1.1", "0.2.2"): "d376c4bbb097c068528a2a9805e358e4cd14bc75c4d68a24e5141aebd234ef67",
    ("2.1.2", "0.4.0"): "eea90499df27b9cb3147d1d1927264146d38194b575e25f70a82875545742dcb",
    ("2.1.3", "0.4.2"): "5df77ea759f2211a4106082839ddbbb790f1ba4e7d097ed732cf453f72aa36cf",
}
RELEASES = {version: Release(version, tag, sha256) for (version, tag), sha256 in _SHA256.items()}
FIRST, *_, LATEST = RELEASES

RELEASE_OF_RULES = {
    "8b833b8a972545ddeee857aa9fcef2f31e3dc5d54bbb5b1c0681512c75475dbd": FIRST,
    "0d906150f4c87fe9a4aff44c787221c3760eea24620a6e3a079e2939704a5e12": LATEST,
    # Two training games differ from the rest in one precondition.
    "3f5a74b33d070b8967155a3e235aee3079e8acf1b759ee6040c809ae831e90f7": FIRST,
    "7cc3a4484c6e1a4fa1460b7cee212b25a3207f714a2307eb60e4f31d04650c9c": LATEST,
    # The rules inside the alfworld 0.4.2 package, which `alfworld-generate` puts in its games.
    "77bb4de53d5693cd1e20d671092d88aa4d8bfef2f17b05b707aa265fe266aa5d": LATEST,
}
"""By a game's digest of its rules, the newest release with that wording."""

_REWORDED = (
    ("You arrive at {lend.name}.", "You arrive at {r.name}."),
    ("put {o} in/on {r}", "move {o} to {r}"),
    ("You put the {o.name} in/on the {r.name}.", "You move the {o.name} to the {r.name}."),
)
_HELP_ACTION = re.compile(r"\(:action help\b.*(?=\)[^)]*\Z)", re.DOTALL)
_HELP_GRAMMAR = re.compile(r"\naction help\b.*", re.DOTALL)


def in_wording_of(release: str, game: GameFile) -> GameFile:
    """A game of any release with the commands of this one.

    In the first release's wording a later game is usually the very game, as its digest shows. In a
    later wording, `help` gives no text.
    """
    domain, grammar = _HELP_ACTION.sub("", game.domain), _HELP_GRAMMAR.sub("", game.grammar)
    for first, later in _REWORDED:
        grammar = grammar.replace(*((later, first) if release == FIRST else (first, later)))
    if release != FIRST:
        actions, _, end = domain.rpartition(")")
        domain = f"{actions}(:action help :parameters (?a - agent) :effect (checked ?a))){end}"
        grammar += '\naction help { template :: "help"; feedback :: "Help."; }\n'
    return replace(game, domain=domain, grammar=grammar, walkthrough=())


def download_advice(rules: str) -> str:
    """How to get the games that have these rules."""
    if rules not in RELEASE_OF_RULES:
        return "Its rules are of no known release of ALFWorld: name the author's games with --data."
    release = RELEASES[RELEASE_OF_RULES[rules]]
    return (
        f"Fetch its games with `relic-ledger data download --release {release.version}`, and add"
        f" `--data {release.file_name}`."
    )
