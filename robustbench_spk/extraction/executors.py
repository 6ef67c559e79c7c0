"""Where shards run: on local threads, or on a Dask cluster."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any

from robustbench_spk.core.devices import torch_threads
from robustbench_spk.core.errors import UserError, reason
from robustbench_spk.core.libraries import require
from robustbench_spk.core.progress import cores
from robustbench_spk.extraction.worker import Shard, ShardResult, Worker

Shards = Iterable[Shard]


def run_locally(
    worker: Worker, shards: Shards, workers: int | None
) -> Generator[ShardResult, None, None]:
    """Run shards on threads, which the heavy libraries allow and which load each model only once.

    Each computes on one core, so results do not depend on their number. A model that is not
    thread-safe takes one call at a time, and may then use all the cores itself.
    """
    from threadpoolctl import threadpool_limits

    workers = workers or cores()
    at_once = shards_at_once(worker, workers)
    if any("torch" in degradation.versions for degradation in worker.degradations):
        require("torch")  # A stress may import it only in a worker, too late for the limit.
    pool = ThreadPoolExecutor(at_once)
    with threadpool_limits(1, "blas"), torch_threads(workers // at_once):
        try:
            yield from _bounded(pool, Worker.run, worker, shards, 2 * workers)
        finally:
            pool.shutdown(cancel_futures=True)


def shards_at_once(worker: Worker, workers: int | None) -> int:
    """How many shards `run_locally` works on side by side."""
    shared = all(frontend.thread_safe for frontend in worker.frontends)
    if any(frontend.uses_torch_device for frontend in worker.frontends):
        # Calls to Apple's MPS from several threads can kill the process.
        shared = shared and worker.runtime.device != "mps"
    return (workers or cores()) if shared else 1


def run_on_dask(
    worker: Worker, shards: Shards, scheduler: Any
) -> Generator[ShardResult, None, None]:
    """Run shards on Dask, at an address or through a client. A dead worker's are run again."""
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
            Worker, worker.degradations, worker.frontends, worker.wanted, pure=False
        )
        in_flight = max(64, 4 * sum(client.nthreads().values()))
        yield from _bounded(client.get_executor(pure=False), Worker.run, held, shards, in_flight)


def _bounded(
    executor: Executor,
    work: Callable[..., ShardResult],
    worker: Any,
    shards: Shards,
    in_flight: int,
) -> Generator[ShardResult, None, None]:
    pending: set[Future[ShardResult]] = set()
    remaining = iter(shards)
    try:
        while True:
            while len(pending) < in_flight and (shard := next(remaining, None)):
                pending.add(executor.submit(work, worker, shard))
            if not pending:
                return
            finished, pending = wait(pending, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in finished)
    finally:
        for future in pending:
            future.cancel()
