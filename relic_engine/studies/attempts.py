"""Plays the arms that may be slow, random or fail. An attempt is on record before it starts."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent import futures
from contextlib import closing, nullcontext
from copy import replace
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any

import msgspec

from ledger.errors import BadInput
from ledger.format import canonical
from ledger.format.bodies import Attempted
from ledger.format.events import Draft
from ledger.rules import steps
from ledger.rules.state import State, Study
from ledger.store.writer import Writer
from ledger.toml import convert
from ledger.wording import counted
from relic_engine.agents.episode import Played, replayed
from relic_engine.agents.fair_play import ErrorWatch, comparisons, passed_by_errors, playing_order
from relic_engine.agents.interface import EpisodeInfo
from relic_engine.agents.transcripts import signed_value, totals
from relic_engine.games.gamefile import GameFile
from relic_engine.playing.arms import AgentArm, AttemptedArm, FrozenArm
from relic_engine.playing.context import RunContext
from relic_engine.playing.jobs import Conditions
from relic_engine.playing.workers import RECOUNT_SECONDS, threads
from relic_engine.studies.plan import plan_of, reported_metrics
from relic_engine.studies.selection import conditions_of, episode_columns

Finished = list[tuple[Attempted, Played]]
Record = Callable[[Finished, list[Attempted]], list[Attempted]]
"""Records results and the next attempts at once. Returns those attempts that are still owed."""


class Paused(BadInput):
    """Errors have stopped the run, and none of them was scored."""


def unfinished_arms(study: Study) -> dict[str, FrozenArm]:
    """The arms that still lack results on the open partition, as they were frozen or revealed."""
    assert study.freeze is not None and study.undecided is not None
    bound = {**study.freeze.body.arms, **{n: e.body.value for n, e in study.revealed.items()}}
    frozen: Any = FrozenArm
    return {
        name: convert(bound[name], frozen, f"the frozen arm {name}")
        for name, sheet in study.sheets[study.undecided].items()
        if sheet.missing
    }


def attempted_arms(study: Study) -> dict[str, AttemptedArm]:
    return {n: arm for n, arm in unfinished_arms(study).items() if isinstance(arm, AttemptedArm)}


def attempt_all(
    writer: Writer, study: Study, context: RunContext, compare: Callable[[], tuple[str, ...]]
) -> None:
    """Plays every episode that is still owed. Each is recorded once `compare` has passed again."""
    arms = attempted_arms(study)

    def owed(state: State, attempt: Attempted) -> bool:
        sheet = state.study(study.name).sheets[attempt.partition][attempt.arm]
        return not sheet.filled[sheet.cell(attempt.item, attempt.repeat)]

    def record(finished: Finished, starting: list[Attempted]) -> list[Attempted]:
        compared = compare() if finished else ()
        results = [
            (attempt, agent_result(study, attempt, arms[attempt.arm], played, context.score_errors))
            for attempt, played in finished
        ]

        def drafts(state: State) -> list[Draft]:
            # Another process may be running the same study, and the first result stands.
            starting[:] = [attempt for attempt in starting if owed(state, attempt)]
            new = (draft for attempt, draft in results if owed(state, attempt))
            return [*(draft.carrying(compared=compared) for draft in new), *map(Draft, starting)]

        writer.append(drafts)
        return starting

    def gates_passed_by(failed: Finished) -> list[str]:
        tables = [
            (attempt.arm, agent_result(study, attempt, arms[attempt.arm], played).tables["results"])
            for attempt, played in failed
        ]
        return passed_by_errors(writer.state.study(study.name), tables)

    due = [attempt for attempt in playing_order(study, arms) if owed(writer.state, attempt)]
    # Attaching the file takes longer than recording an episode.
    attached = writer.burst() if context.concurrency > 1 else nullcontext()
    with closing(Attempts(study, arms, context)) as attempts, attached:
        attempts.play(study, due, record, gates_passed_by)


class Attempts:
    """A study's attempted arms, each loaded once."""

    def __init__(self, study: Study, arms: dict[str, AttemptedArm], context: RunContext) -> None:
        from relic_engine.agents.player import Player, PlayerSpec  # It imports asyncio.

        self._arms, self._context = arms, context
        self._conditions = conditions_of(study, context)
        self._pause_after = plan_of(study.declaration).settings.pause_after_errors
        metrics = reported_metrics(study.declaration)
        self._players = {
            name: Player(PlayerSpec(self._conditions, arm, metrics, study.format))
            for name, arm in arms.items()
            if isinstance(arm, AgentArm)
        }
        self._watched = (
            self._players.keys() if study.format > 1 and not context.score_errors else ()
        )

    def close(self) -> None:
        for player in self._players.values():
            player.close()

    def play(
        self,
        study: Study,
        due: Sequence[Attempted],
        record: Record,
        gates_passed_by: Callable[[Finished], list[str]] = lambda failed: [],
    ) -> None:
        """Starts these episodes in order. Raises `Paused`, once those under way have ended."""
        context, workers = self._context, self._context.workers
        if workers.submit is None:
            for player in self._players.values() if due else ():
                player.load()
            workers = threads(context.concurrency)
        waiting, finished, total = deque(due), Finished(), len(due)
        running: dict[futures.Future[Played], tuple[Attempted, int]] = {}
        # Whether errors tip a comparison is known only once everything else has been played.
        compared = {arm for _, arms in comparisons(study, self._players) for arm in arms}
        watch = ErrorWatch[tuple[Attempted, Played]](self._pause_after, compared)
        unscorable: list[Played] = []
        game_file = lru_cache(1)(partial(context.game_file, study))

        def settle(done: Iterable[futures.Future[Played]]) -> None:
            for future in done:
                (attempt, number), played = running.pop(future), future.result()
                if not played.failure:
                    cleared = watch.succeed(attempt.arm, number, played.when)
                    finished.extend([*cleared, (attempt, played)])
                elif self._arms[attempt.arm].on_error is None:
                    unscorable.append(played)
                elif attempt.arm in self._watched:
                    watch.fail(attempt.arm, number, (attempt, played), played.when)
                else:
                    finished.append((attempt, played))

        try:
            while True:
                stopping = watch.outage or bool(unscorable)
                free = 0 if stopping else min(len(waiting), workers.count() - len(running))
                starting = [waiting.popleft() for _ in range(free)]
                # A game that cannot be found must not cost an attempt.
                files = {attempt.item: game_file(attempt.item) for attempt in starting}
                ending = not (starting or running)
                if finished or starting:
                    starting = record(finished, starting)
                    _log_scored_failures(finished)
                    finished.clear()
                    context.progress(total - len(waiting) - len(running) - len(starting), total)
                if ending:
                    break
                for attempt in starting:
                    sheet = study.sheets[attempt.partition][attempt.arm]
                    number = sheet.cell(attempt.item, attempt.repeat)
                    watch.start(attempt.arm, number)
                    job = self._job(study, attempt, files[attempt.item])
                    running[workers.start(*job)] = attempt, number
                settle(futures.wait(running, RECOUNT_SECONDS, futures.FIRST_COMPLETED).done)
        except BaseException as error:
            # After Ctrl-C or a lost worker, what has finished need not be played again.
            settle([f for f in running if f.done() and not f.cancelled() and not f.exception()])
            for future in running:
                future.cancel()
            if finished and not isinstance(error, OSError):
                record(finished, [])
            raise
        if unscorable:
            raise Paused(
                f"{unscorable[0].cause} The arm declares no on_error, so nothing was scored for it."
                " Once the cause is gone, run the command again."
            )
        failed = watch.finish()
        tipped = gates_passed_by(failed) if failed else []
        if watch.outage or tipped:
            why = "errors came close together"
            if tipped:
                why = f"the gate {tipped[0]!r} would pass only because of errors"
            raise Paused(
                f"{study.name!r} is paused with {counted(len(watch.unscored), 'failed episode')}"
                f" unscored, since {why}. The last: {watch.unscored[-1][1].cause}"
                " Once the cause is gone, run the command again. If the errors are the agent's"
                " own, --score-errors scores them as on_error declares, and the verdict says so."
            )
        if failed:
            record(failed, [])
            _log_scored_failures(failed)

    def _job(self, study: Study, attempt: Attempted, file: GameFile) -> tuple[Any, ...]:
        if attempt.arm not in self._players:
            return play_privileged, self._conditions, file, self._arms[attempt.arm]
        world = self._context.world(study, attempt.item)
        seed = int(canonical.digest_of([attempt.item, attempt.repeat]), 16) % 2**31
        info = EpisodeInfo(attempt.item, attempt.repeat, seed, world["task"], world["task_type"])
        return self._players[attempt.arm].play, file, info


def play_privileged(conditions: Conditions, file: GameFile, arm: AttemptedArm) -> Played:
    """An episode of ALFWorld's expert or planner."""
    from relic_engine.games.reference import privileged_commands
    from relic_engine.games.reference_pool import ReferenceFailed

    kind: Any = arm.__struct_config__.tag
    try:
        commands = privileged_commands(file, kind, conditions.horizon, arm.timeout_seconds)
    except ReferenceFailed as error:
        failure = "timeout" if error.out_of_time else "error"
        return replace(replayed(file, conditions, []), failure=failure, cause=str(error))
    return replayed(file, conditions, commands)


def agent_result(
    study: Study, attempt: Attempted, arm: AttemptedArm, played: Played, forced: bool = False
) -> Draft:
    """`forced` says that a failure was scored at the author's word, with no watch for an outage."""
    metrics = study.declaration.metrics
    row: dict[str, Any] = {"item": attempt.item, "failure": played.failure}
    if study.declaration.arms[attempt.arm].repeats > 1:
        row["repeat"] = attempt.repeat
    if study.format > 1 and isinstance(arm, AgentArm):
        row |= totals(played.turns, reported_metrics(study.declaration))
        row["observations"] = played.observations
        row["turns"] = msgspec.to_builtins(played.turns)
        if forced and played.failure:
            row["forced"] = True
    for name, value in (arm.on_error or {}).items() if played.failure else ():
        row[name] = signed_value(metrics[name], Decimal(value))
    table = episode_columns([played.episode], metrics) | {k: [v] for k, v in row.items()}
    return steps.results(study, attempt.partition, attempt.arm, table)


def _log_scored_failures(finished: Finished) -> None:
    for _, played in finished:
        if played.failure:
            logging.getLogger(__name__).warning("Scored as on_error declares: %r", played.cause)
