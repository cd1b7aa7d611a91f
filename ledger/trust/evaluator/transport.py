"""Reaches an evaluator by running the command that the author set up for it."""

import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from os import fstat
from typing import IO

from ledger.errors import BadInput
from ledger.format import canonical
from ledger.trust.evaluator.messages import MAX_REPLY_BYTES, AskKey, Reply, read_reply

_WATCH_SECONDS = 0.05
_COMPLAINT_CHARACTERS = 300


def call(command: Sequence[str], timeout: float, request: IO[bytes]) -> Reply:
    """Raises `BadInput`, with a clause that says what went wrong, unless there is a reply."""
    request.seek(0)
    # Files and not pipes, which a child of the command could hold open past the timeout.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        try:
            process = subprocess.Popen(command, stdin=request, stdout=out, stderr=err)
        except OSError as error:
            raise BadInput(f"{command[0]!r} could not be started: {error.strerror}") from None
        try:
            _watch(process, timeout, [out, err])
        finally:
            process.kill()
            process.wait()
        out.seek(0)
        try:
            return read_reply(out)
        except BadInput as error:
            if not process.returncode:
                raise BadInput(f"its reply cannot be used, as {error}") from None
        err.seek(0)
        said = " ".join(err.read().decode(errors="replace").split())[-_COMPLAINT_CHARACTERS:]
        raise BadInput(
            f"its command ended with status {process.returncode}" + (f" ({said})" if said else "")
        )


def ask_key(command: Sequence[str], timeout: float) -> str:
    with tempfile.TemporaryFile() as request:
        request.write(canonical.encode(AskKey()) + b"\n")
        try:
            reply = call(command, timeout, request)
            if reply.key is None:
                raise BadInput(reply.refused or "its reply holds none")
        except BadInput as error:
            raise BadInput(f"The evaluator gave no key: {error}. Nothing was set up.") from None
    return reply.key


def _watch(process: subprocess.Popen[bytes], timeout: float, outputs: list[IO[bytes]]) -> None:
    deadline = time.monotonic() + timeout
    while process.returncode is None:
        if time.monotonic() > deadline:
            raise BadInput(f"it did not reply within {timeout:g} s")
        with suppress(subprocess.TimeoutExpired):
            process.wait(_WATCH_SECONDS)
        if any(fstat(output.fileno()).st_size > MAX_REPLY_BYTES for output in outputs):
            raise BadInput(f"it wrote more than the limit of {MAX_REPLY_BYTES >> 20} MiB")
