"""Ledgers of format 1, for tests of what a later release does with them."""

from forging import loosen, resign, save

from ledger.studies import operations


def as_format_1(writer, name="old.duckdb"):
    """Signs a ledger's events again under format 1, into `name` beside it. Returns the lines.

    The ledger must use nothing later. Only a seeded study keeps secrets that fit its seals.
    """
    events = loosen(list(writer.lines()))
    events[0].envelope["format"] = 1
    for event in events:
        for later in ("compared", "seen", "warnings"):
            event.envelope.pop(later, None)
        if event.body.get("source") == "outside" and "items" in event.body.get("parts", {}):
            event.body["parts"] = {"items": "1"}
            catalogue = event.tables["catalogue"]
            event.tables["catalogue"] = {n: c for n, c in catalogue.items() if n[0] != "#"}
    lines = resign(events, writer.home)
    archive = save(writer.path.with_name(f"{name}.jsonl"), lines)
    operations.import_archive(archive, writer.path.with_name(name), writer.home)
    return lines
