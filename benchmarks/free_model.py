"""robustbench-spk with networks that cost nothing, which leaves all that lies around them.

    python benchmarks/free_model.py run ...

sweep.py uses it. At the end it says how long the workers were busy.
"""

import atexit
import time
from collections.abc import Callable

import numpy as np

from robustbench_spk.cli import main
from robustbench_spk.extraction.worker import Shard, ShardResult, Worker
from robustbench_spk.frontends.architecture import Architecture
from robustbench_spk.frontends.base import Extract, Runtime
from robustbench_spk.frontends.trained import TrainedExtractor

busy_seconds: list[float] = []
run_shard, load_model = Worker.run, TrainedExtractor.load


def free(architecture: Architecture, weights: dict) -> Callable[[np.ndarray], np.ndarray]:
    """A projection of the mean spectrum. Each model has its own, so each is analysed."""
    projection = weights["embedding.weight"][:, : architecture.bands].T.copy()
    projection -= projection.mean(axis=0)
    return lambda energies: energies[:, ::8].mean(axis=1) @ projection


def load_free(frontend: TrainedExtractor, runtime: Runtime) -> Extract:
    """ONNX is imported here, at the moment when the real command imports it."""
    from robustbench_spk.frontends import network_graph

    network_graph.on_onnx_runtime = free
    return load_model(frontend, runtime)


def timed_shard(worker: Worker, shard: Shard) -> ShardResult:
    started = time.perf_counter()
    result = run_shard(worker, shard)
    busy_seconds.append(time.perf_counter() - started)
    return result


if __name__ == "__main__":
    TrainedExtractor.load, Worker.run = load_free, timed_shard
    atexit.register(lambda: print(f"Workers were busy for {sum(busy_seconds):.2f} s"))
    main()
