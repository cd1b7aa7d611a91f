"""Replay: takes a record's inputs, derives every other body afresh, and compares the bytes."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from copy import replace
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from ledger.format import bodies, canonical, checkpoint, events
from ledger.format.bodies import Body
from ledger.format.events import Draft, Entry, Event, citing
from ledger.format.evidence import length, rows_of
from ledger.rules.history import History, always_vouched
from ledger.rules.state import Study
from ledger.store.archive import write_archive
from ledger.store.reader import Reader
from ledger.studies.operations import require_replaceable
from ledger.trust.evaluator.answers import embedding
from ledger.wording import quoted
from relic_engine.agents.episode import replayed
from relic_engine.agents.fair_play import playing_order
from relic_engine.agents.transcripts import BadTurn, recorded_turns
from relic_engine.games.releases import download_advice
from relic_engine.playing.arms import AttemptedArm
from relic_engine.playing.context import RunContext
from relic_engine.studies.attempts import agent_result, attempted_arms, unfinished_arms
from relic_engine.studies.differences import Differs, first_difference
from relic_engine.studies.kind import GameKind
from relic_engine.studies.plan import check_plan
from relic_engine.studies.selection import conditions_of

_CHOICES = bodies.Fact | bodies.Acquired | bodies.Proposed | bodies.Frozen | bodies.Results
_REWORDED = {
    True: "So reworded, they have the registered digests, and their text was checked too.",
    False: "Every choice, metric, gate and decision was checked. Only the text went unchecked.",
}


@dataclass
class Replayed:
    events: int = 0
    derived: int = 0
    episodes: int = 0
    by_recorded_commands: Counter[str] = field(default_factory=Counter)
    """By study, the episodes of agents, which are not asked again."""
    outside: list[str] = field(default_factory=list)
    """Studies whose results come from outside."""
    reworded: dict[str, bool] = field(default_factory=dict)
    """By study whose games were given in another release, whether their text could be checked."""
    left_out: dict[str, dict[str, int]] = field(default_factory=dict)
    """By study, how many of the given games of its task types it did not register, by split."""
    result_digests: dict[str, str] = field(default_factory=dict)

    @property
    def complete(self) -> bool:
        """Whether every result was made anew, and none taken on the author's word."""
        return not (self.outside or self.by_recorded_commands) and all(self.reworded.values())

    @property
    def headline(self) -> str:
        return "Reproduced" if self.complete else "Reproduced, as far as the record allows"

    @property
    def sentences(self) -> list[str]:
        same = "every byte" if all(self.reworded.values()) else "every byte that was checked"
        said = [
            f"{self.derived:,} of {self.events:,} events were derived afresh from the rest, with"
            f" {self.episodes:,} distinct episodes played again, and {same} is the same."
        ]
        for exact, outcome in _REWORDED.items():
            if names := [name for name, each in self.reworded.items() if each == exact]:
                said.append(
                    f"{', '.join(names)}: the games given are from another release of ALFWorld, and"
                    f" were played in the registered wording. {outcome}"
                )
        said += [
            f"{quoted(name)}: its registered catalogue is only part of the games given. It could"
            f" not draw {sum(splits.values()):,} others of its task types"
            f" ({', '.join(f'{count:,} in {split}' for split, count in splits.items())})."
            for name, splits in self.left_out.items()
        ]
        said += [
            f"{quoted(name)}: {count} episodes of agents were replayed by giving the game"
            " their recorded commands, and their metrics were summed again from their turns. The"
            " agents were not asked again."
            for name, count in self.by_recorded_commands.items()
        ]
        said += [
            f"{quoted(name)}: its results come from outside. Draws, gates and decisions were"
            " recomputed from the record; the experiment was not run again."
            for name in self.outside
        ]
        return said


def replay(
    record: Reader,
    context: RunContext,
    out: Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Replayed:
    """Raises `Differs` at the first event that does not come out the same."""
    if out:
        require_replaceable(out, record)
    replaying = _Replay(context)
    lines = replaying.lines(record, progress)
    try:
        if out:
            write_archive(out, lines)
        else:
            deque(lines, maxlen=0)
    except Differs as differs:
        for name in (name for name, exact in replaying.report.reworded.items() if not exact):
            differs.advice = (
                f"These games are of another release than {name!r} registered, in which an arm that"
                " reads the text or picks at random can play otherwise. "
            ) + download_advice(record.state.study(name).catalogue["rules"][0])
        raise
    return replaying.report


class _Replay:
    def __init__(self, context: RunContext) -> None:
        self.report = Replayed()
        self.context = replace(context, reworded=self.report.reworded)
        self._history = History()
        self._ahead: dict[str, deque[Draft]] = {}
        self._orders: dict[tuple[str, str], Iterator[bodies.Attempted]] = {}

    def lines(self, record: Reader, progress: Callable[[int, int], None]) -> Iterator[bytes]:
        """The derived archive. Its chain is read as it grows, so the checkpoint must fit it."""
        chain, held = self._history.chain, []
        record.require_sound()
        for line, entry in record.read_again():
            held.append(line)
            if line.startswith(checkpoint.PREFIX):
                chain.read(line, always_vouched)
                yield line
            elif entry:
                for derived in self._event_lines(entry, held):
                    again = chain.read(derived, always_vouched)
                    yield derived
                assert again is not None
                self._history.admit(again)
                progress(entry.seq, record.state.size)
                held = []
        studies = self._history.state.studies.values()
        self.report.events = chain.size
        self.report.outside = [s.name for s in studies if not GameKind.runs(s.declaration)]
        self.report.result_digests = {study.name: study.result_digest for study in studies}

    def _event_lines(self, entry: Entry[Body], recorded: list[bytes]) -> list[bytes]:
        draft = self._derive(entry)
        if draft is None:
            return recorded
        name = bodies.study_of(entry.body) or ""
        if not self.report.reworded.get(name, True):
            draft = _with_recorded_text(draft, entry)
        if canonical.digest_of(draft.body) != entry.digest:
            raise first_difference(entry, draft, lambda item: self._game(name, item))
        self.report.derived += 1
        played = (table for table in draft.tables.values() if "transcript" in table)
        self.report.episodes += sum(map(length, played))
        copied = events.parse_event(recorded[0])
        line = canonical.encode(Event(draft.body, copied.envelope, copied.signature))
        return [line, *self._history.chain.follows(draft.body, draft.batches)]

    def _derive(self, entry: Entry[Body]) -> Draft | None:
        """What should stand in this event's place, or None if the event is an input."""
        body = entry.body
        if isinstance(body, bodies.Registered) and GameKind.runs(body.declaration):
            task_types = check_plan(body.declaration).settings.task_types
            if body.source != "official":
                # Anyone can list generated worlds, so a picked subset shows.
                listed = self.context.listing(body.source, task_types, body.parts.get("generator"))
                return citing(body, catalogue=listed)
            if self.context.data:
                registered = set(entry.tables["catalogue"]["id"])
                given = self.context.catalogue(body.source).worlds(task_types)
                if splits := Counter(each.split for each in given if each.id not in registered):
                    self.report.left_out[body.declaration.name] = dict(sorted(splits.items()))
        if isinstance(body, bodies.Attempted):
            self._check_order(entry.seq, body)
        if not isinstance(body, _CHOICES | bodies.Opened | bodies.GateOutcome | bodies.Decided):
            return None
        study = self._history.state.study(body.study)
        if isinstance(body, bodies.Opened):
            assert study.waiting is not None
            values = dict.fromkeys(study.waiting.purposes, body.secret)
            return embedding(study, values, {})[0]
        if isinstance(body, _CHOICES) and not GameKind.runs(study.declaration):
            return None
        if isinstance(body, bodies.Results):
            agent = unfinished_arms(study)[body.arm]
            if isinstance(agent, AttemptedArm):
                return self._replay_agent(study, entry, body, agent)
        return self._from_runner(study, entry)

    def _from_runner(self, study: Study, entry: Entry[Body]) -> Draft:
        if not self._ahead.get(study.name):
            kind = GameKind(self.context, agent_sources=_agent_sources(entry))
            step = kind.own_step(study)
            if step is None or step.action in ("open", "attempt"):
                due = step.words if step else "none"
                raise Differs(entry.seq, "the next step", entry.body.kind, due)
            self._ahead[study.name] = deque(kind.derive(study, step))
        draft = self._ahead[study.name].popleft()
        if isinstance(draft.body, bodies.Frozen) and isinstance(entry.body, bodies.Frozen):
            # The digests of the author's files are an input.
            body = msgspec.structs.replace(draft.body, instruments=entry.body.instruments)
            return replace(draft, body=body)
        return draft

    def _replay_agent(
        self, study: Study, entry: Entry[Body], body: bodies.Results, agent: AttemptedArm
    ) -> Draft:
        row: dict[str, Any] = next(rows_of(entry.tables["results"]))
        attempt = bodies.Attempted(
            body.partition, body.arm, row["item"], row.get("repeat", 0), study=study.name
        )
        sheet = study.sheets[body.partition][body.arm]
        if not sheet.attempts[sheet.cell(attempt.item, attempt.repeat)]:
            raise Differs(
                entry.seq, "the next step", "a result", "the attempt that comes before it"
            )
        commands = row.get("commands")
        played = replayed(
            self.context.game_file(study, attempt.item),
            conditions_of(study, self.context),
            [str(command) for command in commands] if isinstance(commands, list) else [],
        )
        failure = str(row.get("failure", "")) if agent.on_error is not None else ""
        try:
            turns = recorded_turns(row.get("turns", []), played.episode.steps)
        except BadTurn as error:
            raise Differs(entry.seq, f"results {body.arm}", str(error), "none such") from None
        self.report.by_recorded_commands[study.name] += 1
        played = replace(played, turns=turns, failure=failure)
        return agent_result(study, attempt, agent, played, forced=row.get("forced") is True)

    def _check_order(self, seq: int, attempt: bodies.Attempted) -> None:
        """Each episode's first attempt comes in the order that the seal gives."""
        study = self._history.state.study(attempt.study)
        if study.format == 1 or not GameKind.runs(study.declaration):
            return
        sheet, key = study.sheets[attempt.partition][attempt.arm], (study.name, attempt.partition)
        if key not in self._orders:
            self._orders[key] = playing_order(study, attempted_arms(study))
        if not sheet.attempts[sheet.cell(attempt.item, attempt.repeat)] and attempt != (
            due := next(self._orders[key], None)
        ):
            raise Differs(seq, "the order of play", attempt, due)

    def _game(self, name: str, item: str) -> str:
        study = self._history.state.study(name)
        return f"{item[:12]} ({self.context.world(study, item).get('task')})"


def _with_recorded_text(draft: Draft, entry: Entry[Body]) -> Draft:
    """The draft with the record's text of the episodes, and its digests, in place of its own."""
    tables = dict(draft.tables)
    for name, table in draft.tables.items():
        for column in table.keys() & {"transcript", "observations"}:
            if len(recorded := entry.tables.get(name, {}).get(column, [])) == length(table):
                tables[name] = {**tables[name], column: recorded}
    return citing(draft.body, **tables) if tables else draft


def _agent_sources(entry: Entry[Body]) -> dict[str, str]:
    """An agent is not run again, so the digest of its code is an input like any other."""
    arms = entry.body.arms if isinstance(entry.body, bodies.Frozen) else {}
    return {name: (bound or {}).get("source", "") for name, bound in arms.items()}
