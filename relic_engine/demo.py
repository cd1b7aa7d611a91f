"""The demo: the whole ladder as a rehearsal, in a ledger of its own."""

from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from ledger.errors import BadInput, CheckFailed, Refused
from ledger.studies.kind import Step
from ledger.studies.service import Starting
from relic_engine.api import Ledger
from relic_engine.declarations import LADDER, STRONGER
from relic_engine.playing.context import RunContext

DEMO_SEED = 0
"""The first seed whose outcomes on generated worlds are RELIC's: abstain, abstain, admit."""


class Demo:
    """Uses the named ledger, or the first relic-demo file that is free or holds this very demo."""

    def __init__(self, context: RunContext, seed: int, named: Path | None) -> None:
        self._context, self._seed, self._source = context, seed, context.source
        self._bursts = ExitStack()
        numbered = (Path(f"relic-demo{f'-{n}' * (n > 1)}.duckdb") for n in count(1))
        self.path = named or next(filter(self._fits, numbered))
        self.book = self._book(self.path)
        if named:
            self.book.state()  # A damaged ledger is named as that.
            if not self._fits(named):
                raise BadInput(
                    f"{named} holds other studies than this demo's, which would expose games"
                    " there. Name a new file with --ledger."
                )

    def run(self, name: str, starting: Starting) -> list[Step]:
        """The file then stays attached until `close`."""
        book = self.book
        preview = None if name in book.studies() else book.preview(name, seed=self._seed)
        # Attaching the file for each event would take a quarter of the demo's time.
        self._bursts.enter_context(book.writer(create=True).burst())
        if preview:
            book.sign(preview)
        return list(book.take_steps(name, starting))

    def close(self) -> None:
        self._bursts.close()

    def _book(self, path: Path) -> Ledger:
        book = Ledger(path)
        book.context = self._context
        return book

    def _fits(self, path: Path) -> bool:
        # A busy or unreadable file may well hold this demo, so those errors are raised.
        with suppress(BadInput, CheckFailed, Refused):
            book = self._book(path)
            return all(self._registered_alike(book, name) for name in book.studies())
        return False

    def _registered_alike(self, book: Ledger, name: str) -> bool:
        registered = book.study(name).registered
        engine = registered.envelope and registered.envelope.provenance.get("engine")
        # Compare the games first: a preview would switch to those that the ledger remembers.
        return (
            name in (*LADDER, *STRONGER)
            and (registered.body.source, engine) == (self._source, self._context.engine)
            and book.preview(name, seed=self._seed).repeated
        )
