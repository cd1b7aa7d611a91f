"""An author and an evaluator's operator, each with a home, and what a dishonest author can do."""

import io
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import msgspec
import small_study

from ledger.format import canonical, checkpoint, events
from ledger.format.tree import Tree, leaf_hash
from ledger.store.archive import write_archive
from ledger.store.home import Home
from ledger.store.writer import Writer
from ledger.studies import operations
from ledger.trust import owed
from ledger.trust.evaluator import client, memory, remotes, server


class Operator:
    def __init__(self, home):
        self.home = home
        self.key = client.evaluator_key(home)
        self.command = ["env", f"RELIC_HOME={home.folder}", sys.executable, "-m", "tui", "evaluate"]

    def reply(self, request):
        return canonical.encode(server.reply_to(io.BytesIO(request), self.home, {}))


class Author:
    """Runs the small study. Its steps carry the files over, unless told not to."""

    def __init__(self, path, operator, name="Ada", home=None):
        self.path, self.operator, self.home = path, operator, home or Home()
        self.writer = Writer.create_if_missing(path, self.home)
        remotes.add(self.home, remotes.Remote("lab", operator.key))
        memory.enrol(operator.home, self.writer.chain.ledger_id, name)

    def request(self, name="small"):
        owed.catch_up(self.writer, name, {})
        (file,) = self.path.parent.glob(f"{self.path.stem}.request-*")
        return file.read_bytes()

    def receive(self, reply):
        answer = self.path.with_name("answer.json")
        answer.write_bytes(reply)
        client.receive(self.writer, answer)

    def carry(self, name="small"):
        while self.writer.state.study(name).waiting:
            self.receive(self.operator.reply(self.request(name)))

    def register(self, name="small", evaluator="lab", **options):
        small_study.register(self.writer, name, evaluator=evaluator, **options)
        self.carry(name)

    def freeze(self, name="small", new="a"):
        small_study.freeze(self.writer, name, new)

    def ask(self, partition="admission", name="small"):
        with suppress(owed.AwaitingFile):
            small_study.open_partition(self.writer, name, partition, {})

    def open(self, partition="admission", name="small"):
        self.ask(partition, name)
        self.carry(name)
        return self.writer.state.study(name).draws[partition].items

    def judge(self, name="small", new=0):
        small_study.record(self.writer, "admission", name, new=new, old=0)
        operations.judge(self.writer, name, {})

    def abstain(self, name="small", **options):
        """A whole study, whose admission fails."""
        self.register(name, **options)
        self.freeze(name)
        self.open(name=name)
        self.judge(name)
        self.carry(name)

    def backup(self):
        return self.path.read_bytes()

    def restore(self, backup):
        """Puts an old copy back, and deletes the pin that would give it away."""
        self.path.write_bytes(backup)
        shutil.rmtree(self.home.folder / "pins")
        for stale in self.path.parent.glob(f"{self.path.stem}.request-*"):
            stale.unlink()
        self.writer = Writer(self.path, self.home)

    def resigned(self, change=lambda event: event, keep=None):
        """An archive of the first `keep` events, changed at will, chained and signed afresh."""
        signer, tree, lines = self.home.author(), Tree(), []
        for line in self.writer.lines():
            if line.startswith(checkpoint.PREFIX):
                break
            if line.startswith(events.PREFIX):
                if tree.size == keep:
                    break
                event = change(events.parse_event(line))
                prev = tree.leaf(tree.size).hex() or None
                envelope = msgspec.structs.replace(event.envelope, prev=prev)
                line = events.sign_event(event.body, envelope, signer)
                tree.append(leaf_hash(line))
            lines.append(line)
        note = checkpoint.sign_checkpoint(tree.leaf(1).hex(), tree.size, tree.root(), signer)
        write_archive(Path("forged.jsonl"), [*lines, note.line])
        shutil.rmtree(self.home.folder / "pins", ignore_errors=True)
        return "forged.jsonl"


def publish(relic, name="paper.txt"):
    Path(name).write_text(relic("checkpoint").out, encoding="utf-8")
    return name
