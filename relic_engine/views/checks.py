"""The audit's answer to "Reproduced?", which only a replay can give."""

from ledger.errors import CheckFailed
from ledger.store.reader import Reader
from ledger.views.audit import Answer
from relic_engine.playing.context import Progress, RunContext
from relic_engine.studies.replay import replay


class PartialAnswer(Answer):
    """Some results were made anew, and others rest on the author's word."""

    @property
    def word(self) -> str:
        return "in part"


def reproduced(reader: Reader, context: RunContext, progress: Progress) -> Answer:
    """Yes only if every result was made anew."""
    try:
        report = replay(reader, context, progress=progress)
    except CheckFailed as failure:
        return Answer("reproduced", False, str(failure))
    if report.outside and not report.episodes:
        said = ["Nothing could be played again.", *report.sentences[1:]]
        return Answer("reproduced", None, " ".join(said))
    detail = " ".join([f"{report.headline}.", *report.sentences])
    if report.complete:
        return Answer("reproduced", True, detail)
    return PartialAnswer("reproduced", None, detail)
