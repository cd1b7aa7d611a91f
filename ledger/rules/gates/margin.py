"""The `margin` gate: a `bound` on one arm's figure minus another's, paired by item."""

from ledger.format.declaration import Declaration, MarginGate
from ledger.rules.gates.bound import BoundRule
from ledger.rules.gates.rule import KnownRanges, Range


class MarginRule(BoundRule[MarginGate]):
    def __init__(self, gate: MarginGate) -> None:
        super().__init__(gate)
        self.arms = gate.arm, gate.over
        least, most = self.needed
        # A confidence bound must lie strictly beyond its threshold.
        self.needs_edge = not (least < 0 < most if self.confidence else least <= 0 <= most)

    def _range_on_item(self, declaration: Declaration, known: KnownRanges) -> Range:
        if self.gate.arm == self.gate.over:
            return 0, 0
        ours, theirs = (self._range_of_arm(declaration, known, arm) for arm in self.arms)
        return ours[0] - theirs[1], ours[1] - theirs[0]
