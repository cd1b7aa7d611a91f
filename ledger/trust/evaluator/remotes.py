"""The outside evaluators that an author has set up. They are local settings, never in a ledger."""

import re
from typing import Annotated

import msgspec

from ledger.errors import BadInput
from ledger.format.signing import PublicKey, public_key
from ledger.rules.declarations import hint
from ledger.store.home import Home
from ledger.trust.evaluator.answers import EvaluatorKeys

DEFAULT_TIMEOUT = 120.0

_SETTING = "evaluators"
_NAME = re.compile(r"\w[\w.@-]{0,39}")


class Remote(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    key: PublicKey
    command: tuple[str, ...] = ()
    """Run without a shell. Without one, requests and answers are passed as files."""
    timeout: Annotated[float, msgspec.Meta(gt=0)] = DEFAULT_TIMEOUT


def every(home: Home) -> list[Remote]:
    try:
        return msgspec.convert(home.setting(_SETTING).get("remotes", []), list[Remote])
    except msgspec.ValidationError as error:
        raise BadInput(f"The evaluator settings in {home.folder} are damaged: {error}.") from None


def names(home: Home) -> list[str]:
    return [remote.name for remote in every(home)]


def named(home: Home, name: str) -> Remote:
    for remote in every(home):
        if remote.name == name:
            return remote
    advice = hint(name, names(home)) or "Set one up with `relic-ledger evaluator add`."
    raise BadInput(f"No evaluator called {name!r} is set up. {advice}")


def with_key(home: Home, key: str | None) -> Remote | None:
    return next((remote for remote in every(home) if remote.key == key), None)


def add(home: Home, remote: Remote) -> None:
    """Adding a name again changes how its evaluator is reached, but never its key."""
    if not _NAME.fullmatch(remote.name):
        raise BadInput("An evaluator's name is up to 40 letters, digits and any of . @ - _")
    if remote.key in home.signers() or remote.key == EvaluatorKeys.key_in(home):
        raise BadInput(
            f"That key is in your own folder, {home.folder}, so it is no outside evaluator."
            " A second party on this machine needs a RELIC_HOME of its own."
        )
    for other in every(home):
        if (other.name == remote.name) != (other.key == remote.key):
            raise BadInput(
                f"The evaluator {other.name!r} is already set up, with the key {other.key}."
                f" To replace it, first run `relic-ledger evaluator remove {other.name}`."
            )
    _save(home, [*(other for other in every(home) if other.name != remote.name), remote])


def remove(home: Home, name: str) -> None:
    unwanted = named(home, name)
    _save(home, [remote for remote in every(home) if remote != unwanted])


def parse_key(text: str) -> str:
    key = text.strip().lower()
    if not re.fullmatch(r"[0-9a-f]{64}", key):
        raise BadInput(
            f"{text[:80]!r} is not a key, which is 64 hexadecimal digits."
            " Its holder prints it with `relic-ledger evaluator key`."
        )
    public_key(key)
    return key


def _save(home: Home, remotes: list[Remote]) -> None:
    home.save_setting(_SETTING, {"remotes": msgspec.to_builtins(remotes)})
