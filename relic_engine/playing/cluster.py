"""Workers on a Dask cluster. Dask gives a lost worker's job to another."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import version
from typing import Any

from ledger.errors import BadInput
from relic_engine.playing.workers import GO_ON, Workers
from relic_engine.policy.dqn.network import weights_digest
from relic_engine.policy.revisions import PARTS

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
"""How long a cluster may be without a worker."""


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    if not address.strip():
        raise BadInput("--scheduler needs an address, as `dask scheduler` prints it.")
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise BadInput(
            "--scheduler needs Dask, which is optional: pip install distributed"
        ) from None
    # The client logs a traceback for each failure that is reported below.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(
            f"No Dask scheduler answers at {address!r}: {error}. `dask scheduler` starts one, and"
            " prints its address."
        ) from None

    def count() -> int:
        try:
            if not (threads := sum(client.nthreads().values())):
                client.wait_for_workers(1, WORKER_SECONDS)
        except TimeoutError:
            raise BadInput(
                f"The cluster at {address} has had no worker for {WORKER_SECONDS} s. Start one"
                f" with `dask worker {address}`. {GO_ON}"
            ) from None
        except OSError, AttributeError:
            raise BadInput(f"The scheduler at {address} was lost. {GO_ON}") from None
        return max(1, threads)

    with client:
        submit = partial(client.get_executor(pure=False).submit, _on_same_release, release())
        try:
            count()
            _probe(submit, address)
            yield Workers(submit, count)
        except KilledWorker:
            raise BadInput(f"One job brought down every worker that tried it. {GO_ON}") from None
        except CancelledError:
            raise BadInput(f"The scheduler at {address} was lost. {GO_ON}") from None


@cache
def release() -> str:
    """Returns the versions that a worker must share with this process."""
    parts = ", ".join(f"{name} {'/'.join(revisions)}" for name, revisions in PARTS.items())
    return f"relic-ledger {version('relic-ledger')} ({parts}, DQN {weights_digest()[:12]})"


def _on_same_release(wanted: str, job: Callable[..., Any], *arguments: object) -> Any:
    if release() != wanted:
        raise BadInput(f"A worker has {release()}, and this machine has {wanted}.")
    return job(*arguments)


def _probe(submit: Callable[..., Any], address: str) -> None:
    try:
        submit(release).result()
    except (ImportError, RuntimeError) as error:
        raise BadInput(
            f"The cluster at {address} cannot run a job: {error} Its scheduler and its workers all"
            f" need {release()}."
        ) from None
