"""robustbench-spk with networks that cost nothing, which leaves all that lies around them.

    python benchmarks/free_model.py run ...

sweep.py uses it. At the end it says how long the workers were busy.
"""

import atexit
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from robustbench_spk.cli import main
from robustbench_spk.extraction.worker import Shard, ShardResult, Worker
from robustbench_spk.frontends.base import Extract, Runtime
from robustbench_spk.frontends.trained import TrainedExtractor

if TYPE_CHECKING:
    from robustbench_spk.frontends.networks import Extractor

busy_seconds: list[float] = []
run_shard, load_model = Worker.run, TrainedExtractor.load


def free(network: "Extractor") -> Callable[[np.ndarray], np.ndarray]:
    """A projection of the mean spectrum. Each model has its own, so each is analysed."""
    weights = network.embedding.weight[:, : network.architecture.bands].numpy().T.copy()
    weights -= weights.mean(axis=0)
    return lambda energies: energies[:, ::8].mean(axis=1) @ weights


def load_free(frontend: TrainedExtractor, runtime: Runtime) -> Extract:
    """torch and ONNX are imported here, at the moment when the real command imports them."""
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
