"""A study of two arms on numbered items, with no games, for tests of the ledger alone."""

from hashlib import sha256

from ledger.format import bodies
from ledger.format.events import Draft
from ledger.rules import steps
from ledger.studies import operations
from ledger.toml import parse_declaration
from ledger.trust import owed

DECLARATION = """
name = "{name}"
metrics = {{ right = "truth" }}
arms = {{ new = {{}}, old = {{}} }}
partitions.admission = {{ size = 4, arms = ["new", "old"] }}
partitions.confirmation = {{ size = 2, arms = ["new"] }}

[[gates]]
name = "better"
kind = "margin"
arm = "new"
over = "old"
metric = "right"
at_least = {margin}

[[gates]]
name = "holds"
kind = "bound"
partition = "confirmation"
arm = "new"
metric = "right"
at_least = 2
"""


def declaration(name="small", margin=2):
    return parse_declaration(DECLARATION.format(name=name, margin=margin), name)


def catalogue(size=12):
    return {"id": sorted(sha256(b"%d" % number).hexdigest() for number in range(size))}


def register(writer, name="small", margin=2, size=12, evaluator=None, **options):
    def drafted(state):
        declared = declaration(name, margin)
        return steps.registration(state, declared, catalogue(size), source="numbers", **options)

    return operations.register(writer, drafted, {}, evaluator=evaluator)


def freeze(writer, name="small", new="a"):
    arms = {"new": {"version": new}, "old": {"version": "b"}}
    writer.append(lambda state: [steps.freeze(state.study(name), arms)])


def record(writer, partition, name="small", **right):
    """Each arm gets the first so many of the partition's items right."""
    study = writer.state.study(name)
    items = study.draws[partition].items
    for arm, count in right.items():
        table = {"item": items, "right": [at < count for at in range(len(items))]}
        writer.append([steps.results(study, partition, arm, table)])


def open_partition(writer, name, partition, kept):
    """Asks to open a partition, or goes on with a request for it that is still waiting."""
    writer.refresh()
    study = writer.state.study(name)
    if partition not in study.asked or partition in study.draws:
        owed.settle(writer, name, kept)
        writer.append([Draft(bodies.Requested(partition, study=name))])
    owed.settle(writer, name, kept)


def decide(writer, partition, name="small", **right):
    open_partition(writer, name, partition, {})
    record(writer, partition, name, **right)
    operations.judge(writer, name, {})
