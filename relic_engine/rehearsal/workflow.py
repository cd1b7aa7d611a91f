"""A rehearsal from start to end: which games it plays, consent to that, and what it exposes."""

from collections.abc import Callable, Sequence

from ledger.errors import BadInput, Refused
from ledger.format.declaration import Declaration
from ledger.rules.state import Study
from ledger.store import seen
from ledger.studies.service import Service
from relic_engine.playing.context import Progress, RunContext
from relic_engine.rehearsal import agents
from relic_engine.rehearsal.exposure import exposure
from relic_engine.rehearsal.forecast import Rehearsed
from relic_engine.rehearsal.tally import PRACTICE, rehearse

Consent = bool | Callable[[str], bool]
"""The answer, or a function that is given the warning and returns the answer."""

_UNRECORDED = (
    "There is no ledger at {path}, so only this machine remembers that you have seen how these"
    " games fall. The verdict of a study that it registers on them later will say so. --record"
    " makes the ledger, and marks the games as exposed there."
)


def choose_source(*, official: bool, generated: bool, record: bool) -> str:
    if official and generated:
        raise BadInput("Choose either --data or --generated.")
    if record and not (official or generated):
        raise BadInput("Practice worlds expose nothing, so there is nothing to --record.")
    return "official" if official else "generated" if generated else PRACTICE


def rehearse_games(
    book: Service,
    context: RunContext,
    declarations: Sequence[Declaration],
    draws: int,
    *,
    registered: Study | None,
    source: str,
    record: bool,
    wording: str | None,
    consent: Consent,
    progress: Progress,
) -> Rehearsed:
    """As `relic_engine.Ledger.rehearse`. `registered` is the study, if `book` has it already."""
    exposed_at, remarks, context.practice_release = None, [], None
    if source == PRACTICE and (wording or agents.has_agents(declarations)):
        if book.path.exists():
            context.recall_data(book.reader())
        remarks = [agents.choose_wording(declarations[0], registered, context, wording)]
    elif wording:
        raise BadInput("Only practice worlds can be given another --wording.")
    if cost := agents.cost_warning(declarations, context, source, draws):
        _require_consent(consent, " ".join([cost, *remarks]), "take fewer --draws")
    if source != PRACTICE:
        exposed = exposure(book.state(), declarations, context, source)
        if record or book.path.exists():
            _require_consent(
                consent,
                f"This exposes {exposed.games} {source} games, {exposed.fresh} of them fresh. No"
                f" study in {book.path.name} can hold them out afterwards.",
                "rehearse on practice worlds, without --data or --generated",
            )
            writer = book.writer(create=True)
            writer.append([exposed.draft])
            exposed_at = writer.state.size
            remarks = [
                f"Event {exposed_at} of {book.path.name} records that these games are exposed."
            ]
        else:
            seen.remember(book.home, seen.REHEARSED, exposed.draft.tables["items"])
            remarks = [_UNRECORDED.format(path=book.path.name)]
            book.warn(remarks[0])
    forecasts = rehearse(declarations, context, draws, progress, source=source)
    return Rehearsed(exposed_at, remarks, forecasts)


def _require_consent(consent: Consent, warning: str, instead: str) -> None:
    if not (consent(warning) if callable(consent) else consent):
        raise Refused(
            f"{warning} Nothing was played or signed. Consent with --yes (in Python,"
            f" consent=True), or {instead}."
        )
