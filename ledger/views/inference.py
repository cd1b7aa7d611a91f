"""What weakens a verdict's stated confidence: assumptions, ignored groups, earlier tries."""

from collections.abc import Iterator

from ledger.format.declaration import HELD_OUT
from ledger.rules.design import group_of
from ledger.rules.gates import rule_of
from ledger.rules.judging import scores_of
from ledger.rules.state import Study
from ledger.wording import counted


def inference_context(study: Study) -> Iterator[str]:
    for partition in filter(study.draws.__contains__, HELD_OUT):
        yield from _related_items(study, partition)
        if study.format == 1:
            yield from _format_1_tests(study, partition)
        else:
            yield from _assumptions(study, partition)
    yield from _tries(study)


def _related_items(study: Study, partition: str) -> Iterator[str]:
    draw, unit = study.draws[partition], study.declaration.group_column
    if draw.related:
        yield (
            f"{draw.related:,} of the {len(draw.items):,} {partition} items belong to a {unit} of"
            " which other items had been seen before, so they were not fully held out."
        )
    alike = {item for _, items in study.lookalikes("group") for item in items}
    if alike and (count := len(alike & draw.positions.keys())):
        yield (
            f"{count:,} of the {len(draw.items):,} {partition} items have a group name that an"
            " earlier study drew from another table. If those are the same groups, they were not"
            " fully held out."
        )


def _assumptions(study: Study, partition: str) -> Iterator[str]:
    """Those of the gates that passed, each said once."""
    gates: dict[str, list[str]] = {}
    for gate in study.declaration.gates_of(partition):
        passed = gate.name in study.gates and study.gates[gate.name].body.passed
        if passed and (words := rule_of(gate).assumption(scores_of(study, partition))):
            gates.setdefault(words, []).append(repr(gate.name))
    for words, names in gates.items():
        yield f"{'Each of the gates' if names[1:] else 'The gate'} {', '.join(names)} {words}"


def _format_1_tests(study: Study, partition: str) -> Iterator[str]:
    declaration, items = study.declaration, study.draws[partition].items
    groups = group_of(declaration, study.labels)
    units = len({groups.get(item, item) for item in items})
    for rule in map(rule_of, declaration.gates_of(partition)):
        start = f"Under the rules of format 1, the gate {rule.gate.name!r}"
        if rule.tests_signs and units < len(items):
            yield (
                f"{start} ignored groups: it took {len(items):,} items as independent, and they are"
                f" {counted(units, 'group')}. Its p-value may be far too small."
            )
        repeats = [declaration.arms[arm].repeats for arm in rule.arms]
        if rule.needs_equal_repeats and len(set(repeats)) > 1:
            yield (
                f"{start} ignored unequal repeats, {repeats[0]} against {repeats[1]}. One of two"
                " equal models can win such a comparison every time."
            )


def _tries(study: Study) -> Iterator[str]:
    """A try is a draw of the same items or, where these are fresh, a study that could draw them."""
    rules = map(rule_of, study.declaration.gates)
    rates = [(rule.gate.partition, rule.error_rate) for rule in rules if rule.error_rate]
    rates = [(name, rate) for name, rate in rates if name in study.draws and 0 < rate < 1]
    if not rates:
        return
    partition, rate = min(rates)
    tries = 1 + sum(other.outcome != "withdrawn unseen" for other in study.earlier)
    if study.draws[partition].reused:
        tries = study.draws[partition].most_reuses + 1
    if tries > 1:
        chance, each = 1 - float(1 - rate) ** tries, float(1 - rate / tries)
        yield (
            f"This is try {tries:,} on this set of items. The stated {float(100 - 100 * rate):g}%"
            f" confidence holds for one try: of {tries:,} independent tries with no real effect,"
            f" one or more pass {min(chance, 0.99):.0%} of the time{' or more' * (chance > 0.99)}."
            f" To hold over all of them, each needs {100 * each:.6g}% confidence."
        )
