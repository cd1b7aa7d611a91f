"""How the results on games are broken down: by task type, with one task's games as a unit."""

from ledger.rules.state import Study
from ledger.views import breakdown


def breakdowns(study: Study) -> list[breakdown.Breakdown]:
    """Also serves studies of other items, which have neither column."""
    return breakdown.breakdowns(study, by=["task_type"], cluster="task")
