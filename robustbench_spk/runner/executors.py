"""Where shards run: on local threads, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any

from robustbench_spk.core.devices import torch_threads
from robustbench_spk.core.errors import UserError, reason
from robustbench_spk.core.libraries import require
from robustbench_spk.core.progress import cores
from robustbench_spk.runner.shards import ClipWork, Done, Workshop, run_shard

Shards = Iterable[list[ClipWork]]


def run_locally(workshop: Workshop, shards: Shards, workers: int | None) -> Iterator[Done]:
    """Threads, since the heavy libraries release the interpreter and models then load once.

    Each computes on one core, so results do not depend on their number. A model that is not
    thread-safe takes one call at a time, and may then use all the cores itself.
    """
    from threadpoolctl import threadpool_limits

    workers = workers or cores()
    shared = all(frontend.thread_safe for frontend in workshop.frontends)
    pool = ThreadPoolExecutor(workers if shared else 1)
    with threadpool_limits(1, "blas"), torch_threads(1 if shared else workers):
        try:
            yield from _bounded(pool, run_shard, workshop, shards, 2 * workers)
        finally:
            pool.shutdown(cancel_futures=True)


def run_on_dask(workshop: Workshop, shards: Shards, scheduler: Any) -> Iterator[Done]:
    """`scheduler` is an address or a client. Dask repeats the shards of a worker that dies."""
    distributed = require("distributed", "dask")
    with ExitStack() as stack:
        client = scheduler
        if isinstance(scheduler, str):
            try:
                client = stack.enter_context(distributed.Client(scheduler, set_as_default=False))
            except (OSError, ValueError) as error:
                raise UserError(
                    f"No Dask scheduler answers at '{scheduler}' ({reason(error)})."
                ) from error
        # A task's result, unlike scattered data, is made again if its only holder dies.
        held = client.submit(
            Workshop, workshop.hearings, workshop.frontends, workshop.wanted, pure=False
        )
        in_flight = max(64, 4 * sum(client.nthreads().values()))
        yield from _bounded(client.get_executor(pure=False), run_shard, held, shards, in_flight)


def _bounded(
    executor: Executor, work: Callable[..., Done], workshop: Any, shards: Shards, in_flight: int
) -> Iterator[Done]:
    pending: set[Future[Done]] = set()
    remaining = iter(shards)
    try:
        while True:
            while len(pending) < in_flight and (shard := next(remaining, None)):
                pending.add(executor.submit(work, workshop, shard))
            if not pending:
                return
            finished, pending = wait(pending, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in finished)
    finally:
        for future in pending:
            future.cancel()
