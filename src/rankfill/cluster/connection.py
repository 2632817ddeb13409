"""Reaching a Dask cluster, or starting one on this machine."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from rankfill.core.errors import InputError, import_extra
from rankfill.kernels.threads import thread_count

if TYPE_CHECKING:
    from distributed import Client

MAX_LOCAL_WORKERS = 256
_LOOPBACK = "127.0.0.1"


@contextmanager
def connect(
    scheduler: str | None = None, workers: int | None = None, timeout: float = 30
) -> Iterator["Client"]:
    """The default client while the block runs: of a `scheduler`, or of new local `workers`.

    Local workers are processes that share this machine's cores and listen on loopback alone.
    """
    distributed = import_extra("distributed", "cluster")
    if (scheduler is None) == (workers is None):
        raise InputError("give either a scheduler's address or a number of workers, not both")
    with ExitStack() as stack:
        if workers is None:
            try:
                client = stack.enter_context(distributed.Client(scheduler, timeout=timeout))
            except (OSError, ValueError) as error:
                raise InputError(
                    f"no Dask scheduler answers at {scheduler!r} ({error}); give the address that "
                    "it printed when it started, in the form tcp://HOST:PORT"
                ) from None
        elif 1 <= workers <= MAX_LOCAL_WORKERS:
            cluster = distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=max(1, thread_count() // workers),
                host=_LOOPBACK,
                dashboard_address=None,
                # Without a dashboard the scheduler still serves its health over HTTP.
                scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
            client = stack.enter_context(distributed.Client(cluster, direct_to_workers=True))
        else:
            raise InputError(f"workers must be from 1 to {MAX_LOCAL_WORKERS}, not {workers}")
        try:
            client.wait_for_workers(1, timeout)
        except TimeoutError:
            raise InputError(
                f"the scheduler at {scheduler!r} has no workers; start some with `dask worker`"
            ) from None
        yield client
