from .dry_runs import (
    Refusal,
    try_abandoning,
    try_easing_gate,
    try_opening_confirmation,
    try_retracting,
    try_swapping_arm,
)
from .freezing import FreezeMismatch, SameArms
from .kind import Step
from .operations import export, import_archive
from .service import Preview

__all__ = [
    "FreezeMismatch",
    "Preview",
    "Refusal",
    "SameArms",
    "Step",
    "export",
    "import_archive",
    "try_abandoning",
    "try_easing_gate",
    "try_opening_confirmation",
    "try_retracting",
    "try_swapping_arm",
]
