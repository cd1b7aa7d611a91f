"""An event in full: its signature, its place in the chain and its body."""

import msgspec

from ledger.format import canonical, events, signing
from ledger.format.bodies import cited_by, study_of
from ledger.format.events import Event
from ledger.format.tree import leaf_hash
from ledger.views.timeline import summary
from ledger.wording import counted

BODY_CHARACTERS_SHOWN = 12_000


class EventView(msgspec.Struct, frozen=True):
    event: Event
    seq: int
    study: str | None
    kind: str
    summary: str

    def facts(self) -> list[tuple[str, str]]:
        """Only events that have passed the check are listed; the signature is checked again."""
        envelope, line = self.event.envelope, canonical.encode(self.event)
        signed = signing.holds(envelope.key, self.event.signature, events.signed_message(line))
        follows = f"follows event {self.seq - 1:,}" if envelope.prev else "starts the chain"
        check = f"signature {'holds' if signed else 'DOES NOT HOLD'}; {follows}; keeps the rules"
        facts = [("check", check), ("signer", envelope.key)]
        if envelope.statement:
            facts.append(("evaluator", envelope.statement.answer.key))
        facts += [("time", f"{envelope.time}, by the author's clock")]
        facts += [("hash", leaf_hash(line).hex())]
        if batches := cited_by(self.event.body):
            tables = ", ".join(dict.fromkeys(name for name, _ in batches))
            facts.append(("evidence", f"{counted(len(batches), 'digest')}: {tables}"))
        return facts

    def body(self) -> str:
        text = msgspec.json.format(canonical.encode(self.event.body)).decode()
        if len(text) <= BODY_CHARACTERS_SHOWN:
            return text
        return f"{text[:BODY_CHARACTERS_SHOWN]}\n… `relic-ledger show {self.seq}` prints the rest."


def event_view(event: Event) -> EventView:
    body = event.body
    return EventView(event, event.envelope.seq, study_of(body), body.kind, summary(body)[:300])
