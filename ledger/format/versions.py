"""The format versions: which this release reads, and what an older one could not hold."""

from collections.abc import Collection

import msgspec

from ledger.errors import BadInput
from ledger.format import canonical
from ledger.format.events import FORMAT, signed_message
from ledger.format.signing import holds

_GATE = "name about partition arm at_least at_most"
_FORMAT_1 = {
    shape: frozenset(["study", *fields.split()])
    for shape, fields in {
        "created": "",
        "key": "",
        "gap": "why",
        "exposed": "why evidence",
        "registered": "declaration source parts parent seed evidence",
        "sealed": "purpose commitment",
        "requested": "partition",
        "opened": "partition secret evidence",
        "revealed": "arm secret value",
        "witnessed": "",
        "timestamped": "",
        "fact": "name holds detail partition about fact",
        "acquired": "name partition items evidence",
        "proposed": "name detail evidence",
        "frozen": "arms instruments",
        "attempt": "partition arm item repeat",
        "results": "partition arm evidence",
        "gate": "partition name passed figure paired",
        "decision": "partition outcome failed",
        "note": "text exploratory",
        "abandoned": "why",
        "bound": f"{_GATE} metric of",
        "margin": f"{_GATE} metric of over",
        "paired": f"{_GATE} over utility",
        "sign_test": f"{_GATE} over utility",
        "agreement": f"{_GATE} over utility",
        "Parent": "outcome ending failed",
        "Partition": "size splits exposed arms",
        "Arm": "about repeats sequestered policy",
        "Claims": "admitted abstained confirmed not_confirmed boundary",
        "Declaration": "name partitions arms metrics gates title question follows lesson utilities"
        " instruments claims runner",
    }.items()
}
"""The fields of each shape, by its `kind` or class. Whatever is not listed came with format 2."""


class NewerFormat(BadInput):
    """The ledger is sound as far as this release can tell, but needs a later one."""


def refuse_newer_format(line: bytes, keys: Collection[str] | None = None) -> None:
    """Raises if this event names a higher format, and one of `keys` (or any key) signed it."""
    match canonical.decode(line):
        case {"envelope": {"format": int(found), "key": str(key)}, "signature": str(signature)} if (
            found > FORMAT
        ):
            reason = f"it is in format version {found}, and this release reads up to {FORMAT}"
            try:
                genuine = holds(key, signature, signed_message(line))
            except ValueError:
                genuine = False
            if genuine and (keys is None or key in keys):
                raise NewerFormat(f"This ledger needs a newer release of relic-ledger: {reason}.")
            raise BadInput(f"{reason}; its signature does not hold either")


def require_format_1(shape: msgspec.Struct) -> None:
    """Refuses a body that uses a kind or a field which format 1 does not have."""
    name = str(shape.__struct_config__.tag or type(shape).__name__)
    if name not in _FORMAT_1:
        raise BadInput(f"format 1 has no {name!r}")
    if not _FORMAT_1[name].issuperset(shape.__struct_fields__) and (
        later := msgspec.to_builtins(shape).keys() - _FORMAT_1[name] - {"kind"}
    ):
        raise BadInput(f"format 1 has no field {min(later)!r} in {name!r}")
    for value in msgspec.structs.astuple(shape):
        inner = value.values() if isinstance(value, dict) else value
        for part in inner if isinstance(value, dict | tuple) else [value]:
            if isinstance(part, msgspec.Struct):
                require_format_1(part)
