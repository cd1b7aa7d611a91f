"""The verdict that `record` returns while results are missing, which most loops never look at."""

from threading import RLock
from typing import Any

from ledger.rules.state import Study
from ledger.views.verdict import Verdict, verdict


class _OnDemand(Verdict):
    """Has the outcome at once, and becomes a whole `Verdict` when anything else is read."""

    def __getattr__(self, name: str) -> Any:
        if name not in Verdict.__dataclass_fields__:
            raise AttributeError(f"a verdict has no attribute {name!r}")
        return getattr(self._whole(), name)

    def __eq__(self, other: object) -> bool:
        return self._whole() == other

    def __reduce__(self) -> str | tuple[Any, ...]:
        return self._whole().__reduce_ex__(2)

    def _whole(self) -> Verdict:
        fields = vars(self)
        lock, live, then = fields["_source"]
        with lock:
            moved = (live.moved_at, live.notes) != (then.moved_at, then.notes)
            fields.update(vars(verdict(then if moved else live)))
        del fields["_source"]
        object.__setattr__(self, "__class__", Verdict)
        return self


def pending_verdict(study: Study, lock: RLock) -> Verdict:
    """Equal to `verdict(study)` now, at a cost that does not grow with the study's results."""
    found = object.__new__(_OnDemand)
    vars(found).update(
        name=study.name,
        decision=study.decision,
        confirmation=study.confirmation,
        outcome=study.outcome,
        _source=(lock, study, study.as_it_is()),
    )
    return found
