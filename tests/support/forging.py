"""What someone could do to a ledger: edit the file by hand or, with its keys, sign it anew."""

import json
from dataclasses import dataclass

import duckdb

from ledger.format import canonical
from ledger.format.checkpoint import sign_checkpoint
from ledger.format.events import sign_event
from ledger.format.signing import Signer
from ledger.format.tree import Tree, leaf_hash
from ledger.rules.history import History


def edit(path, statements):
    """Runs SQL on the file, with the guards dropped."""
    with duckdb.connect(str(path)) as connection:
        guards = connection.execute("SELECT trigger_name, table_name FROM duckdb_triggers()")
        for name, table in guards.fetchall():
            connection.execute(f"DROP TRIGGER {name} ON {table}")
        connection.execute(statements)


def save(path, lines):
    path.write_bytes(b"".join(line + b"\n" for line in lines))
    return path


def read(lines):
    history = History()
    history.read(lines)
    return history


@dataclass
class Loose:
    """An event as plain data, to be changed at will."""

    body: dict
    envelope: dict
    tables: dict


def loosen(lines):
    events, held = [], {}
    for line in lines[:-1]:
        if "evidence" in (value := json.loads(line)):
            held[canonical.digest(line)] = line
        else:
            events.append(Loose(value["body"], value["envelope"], {}))
    for event in events:
        for name, digests in event.body.get("evidence", {}).items():
            event.tables[name] = json.loads(held[digests[-1]])["evidence"]
    return events


def first(events, kind, **fields):
    return next(e for e in events if {"kind": kind, **fields}.items() <= e.body.items())


def resign(events, home, author=None):
    """An archive of these events, chained and signed by the author and the evaluator anew."""
    author, evaluator = author or home.author(), Signer(home.secret("evaluator.key"))
    tree, lines, request, catalogues, version = Tree(), [], None, set(), 1
    for seq, event in enumerate(events, 1):
        body, envelope = dict(event.body), {**event.envelope, "seq": seq}
        batches = {n: canonical.encode({"evidence": t}) for n, t in sorted(event.tables.items())}
        if batches:
            body["evidence"] = {name: [canonical.digest(line)] for name, line in batches.items()}
        if seq > 1:
            envelope["prev"] = tree.leaf(seq - 1).hex()
        match envelope:
            case {"statement": {"answer": dict(said)}} if request:
                answer = {**said, "request": request["hash"], "head": request}
                signature = evaluator.sign(b"relic-ledger statement\n" + canonical.encode(answer))
                envelope["statement"] = {"answer": answer, "signature": signature}
        line = sign_event(body, envelope, author)
        tree.append(leaf_hash(line))
        if body.get("kind") in ("registered", "requested"):
            request = {"seq": seq, "hash": tree.leaf(seq).hex()}
        version = envelope.get("format", version)
        if body.get("kind") == "registered" and (catalogue := batches.get("catalogue")):
            if catalogue in catalogues and version != 1:
                del batches["catalogue"]
            catalogues.add(catalogue)
        lines += [line, *batches.values()]
    return [*lines, sign_checkpoint(tree.leaf(1).hex(), tree.size, tree.root(), author).line]
