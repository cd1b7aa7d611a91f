"""The author's side of timestamps: which authority dates a ledger, and which events are due."""

from base64 import b64encode
from typing import Annotated

import msgspec

from ledger.errors import BadInput, Waiting
from ledger.format import bodies, canonical
from ledger.format.bodies import Body
from ledger.format.events import Draft, Entry, Head, Timestamp
from ledger.rules.state import State, Study
from ledger.store.reader import Reader
from ledger.store.writer import Writer
from ledger.trust.attestations import milestones, timestamps
from ledger.wording import command_line

DEFAULT_TIMEOUT = 30.0


class Authority(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    url: str
    roots: str
    """PEM. Each reply is checked against these before it goes on record for good."""
    timeout: Annotated[float, msgspec.Meta(gt=0)] = DEFAULT_TIMEOUT


def authority_of(record: Reader) -> Authority | None:
    """Returns this ledger's authority. It is set per ledger, so no other contacts the network."""
    setting = record.home.setting(_setting_name(record))
    try:
        return msgspec.convert(setting, Authority) if setting else None
    except msgspec.ValidationError as error:
        raise BadInput(
            f"The timestamp settings in {record.home.folder} are damaged: {error}."
        ) from None


def choose_authority(record: Reader, authority: Authority | None) -> None:
    """Saves the authority after one trial request, so that a wrong address blocks no study."""
    if authority:
        try:
            _token(record, authority, 1)
        except BadInput as error:
            raise BadInput(
                f"{authority.url} gave no timestamp: {error}. Nothing was set up."
            ) from None
    record.home.save_setting(_setting_name(record), msgspec.to_builtins(authority or {}))


def undated(study: Study) -> Entry[Body] | None:
    """Returns the newest milestone, unless it is dated. A timestamp covers earlier events too."""
    newest = milestones(study)[-1]
    return None if any(stamp.of.seq >= newest.seq for stamp in timestamps(study)) else newest


def stamp(writer: Writer, name: str) -> None:
    """Records a timestamp for the newest milestone if one is due, or raises `Waiting`."""
    with writer.lock:
        event = undated(writer.state.study(name))
        if event is None or (authority := authority_of(writer)) is None:
            return
    try:
        token = _token(writer, authority, event.seq)
    except BadInput as error:
        raise Waiting(
            f"{authority.url} gave no timestamp for event {event.seq}: {error}. {name} waits, as"
            " only a timestamp from before its next step can show that this event came first."
            f" To ask again: `{command_line(writer.path, 'timestamp')}`."
            " With --off, it goes on undated."
        ) from None
    dated = Timestamp(Head(event.seq, event.hash), b64encode(token).decode())

    def drafts(state: State) -> list[Draft]:
        if undated(state.study(name)) is None:
            return []  # Another process was quicker.
        return [Draft(bodies.Timestamped(study=name)).carrying(timestamp=dated)]

    writer.append(drafts)


def _token(record: Reader, authority: Authority, seq: int) -> bytes:
    from ledger.trust import rfc3161

    line = canonical.encode(record.events(seq, seq)[0])
    roots = rfc3161.parse_roots(authority.roots.encode())
    return rfc3161.fetch(authority.url, line, roots, authority.timeout)


def _setting_name(record: Reader) -> str:
    return f"authority-{record.chain.ledger_id}"
