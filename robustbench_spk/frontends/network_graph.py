"""A trained extractor as an ONNX graph, which a processor runs far faster than it runs torch.

This follows `Extractor.forward` step by step, for one clip, and needs no torch. `torch.onnx.export`
would spare the repetition, but for the two bundled models (torch 2.14, one core) it takes 4.5 s of
every command that embeds. Its TDNN runs 22 % slower, and it needs the onnxscript package.
"""

from collections.abc import Callable, Mapping

import numpy as np
import onnxruntime

from robustbench_spk.core.records import Floats
from robustbench_spk.frontends.architecture import Architecture
from robustbench_spk.frontends.network_layout import (
    LEAST_VARIANCE,
    POWER_ABOVE_MEAN,
    TDNN_CONTEXTS,
    check_shapes,
    cosines,
    resnet_strides,
)
from robustbench_spk.frontends.onnx_graph import Graph

Weights = Mapping[str, Floats]
"""An `Extractor`'s state, under the names that torch gives."""

_NORM_EPSILON = 1e-5  # That of torch's batch norms.


def on_onnx_runtime(architecture: Architecture, weights: Weights) -> Callable[[Floats], Floats]:
    """A function from log mel energies (1, frames, bands) to the embedding, on one core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for every length of clip.
    options.log_severity_level = 4
    model = _as_onnx(architecture, weights)
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return lambda energies: session.run(None, {Graph.input: energies})[0]


def _as_onnx(architecture: Architecture, weights: Weights) -> bytes:
    check_shapes(architecture, weights)
    graph = Graph()
    x = _levelled(graph, graph.input, architecture)
    if architecture.cepstra:
        x = graph.node("MatMul", x, cosines(architecture))
    if architecture.kind == "tdnn":
        x = _tdnn(graph, x, weights)
        moments = [graph.node("GlobalAveragePool", y) for y in (x, graph.node("Mul", x, x))]
    else:
        x = _resnet(graph, x, weights, architecture.stem_stride)
        moments = [graph.node("ReduceMean", y, axes=[1]) for y in (x, graph.node("Mul", x, x))]
    mean, mean_square = (graph.node("Flatten", moment) for moment in moments)
    variance = graph.node("Sub", mean_square, graph.node("Mul", mean, mean))
    deviation = graph.node("Sqrt", graph.node("Max", variance, LEAST_VARIANCE))
    x = _standardised(graph, graph.node("Concat", mean, deviation, axis=1), weights, "pooled_norm")
    x = graph.node("MatMul", x, weights["embedding.weight"].T)
    x = _standardised(graph, x, weights, "embedding_norm")
    return graph.model([1, "frames", architecture.bands], x)


def _levelled(graph: Graph, energies: str, architecture: Architecture) -> str:
    """The energies above their floor, less what the architecture removes."""
    # Counted from the peak, no power overflows. Whatever is removed takes the peak with it.
    x = graph.node("Sub", energies, graph.node("ReduceMax", energies))
    powers = graph.node("Exp", x)
    if architecture.range_db:
        powers = graph.node("Add", powers, 10 ** (-architecture.range_db / 10))
        x = graph.node("Log", powers)
    if architecture.remove == "power":
        level = graph.node("Log", _mean(graph, powers))
        return graph.node("Sub", x, graph.node("Sub", level, POWER_ABOVE_MEAN))
    if architecture.remove == "level":
        return graph.node("Sub", x, _mean(graph, x))
    return graph.node("Sub", x, graph.node("ReduceMean", x, axes=[1]))


def _mean(graph: Graph, x: str) -> str:
    """The mean over bands and then over frames, since one long sum in float32 loses digits."""
    return graph.node("ReduceMean", graph.node("ReduceMean", x, axes=[2]), axes=[1])


def _tdnn(graph: Graph, x: str, weights: Weights) -> str:
    x = graph.node("Unsqueeze", graph.node("Transpose", x, perm=[0, 2, 1]), [2])
    for index, (_, spacing) in enumerate(TDNN_CONTEXTS):
        folded = _folded(weights, f"frames.{2 * index}")  # A ReLU stands after each.
        x = graph.node("Relu", graph.node("Conv", x, *folded, dilations=[1, spacing]))
    return x


def _resnet(graph: Graph, x: str, weights: Weights, stem_stride: int) -> str:
    def convolved(x: str, layer: str, stride: int) -> str:
        kernel, bias = _folded(weights, f"frames.{layer}")
        pads = [kernel.shape[-1] // 2] * 4
        return graph.node("Conv", x, kernel, bias, strides=[stride, stride], pads=pads)

    x = graph.node("Relu", convolved(graph.node("Unsqueeze", x, [1]), "0", stem_stride))
    for block, stride in enumerate(resnet_strides(), 2):  # They follow the stem and its ReLU.
        shortcut = convolved(x, f"{block}.shortcut", stride) if stride > 1 else x
        x = graph.node("Relu", convolved(x, f"{block}.first", stride))
        x = graph.node("Relu", graph.node("Add", convolved(x, f"{block}.second", 1), shortcut))
    return graph.node("Transpose", x, perm=[0, 2, 3, 1])


def _folded(weights: Weights, layer: str) -> tuple[Floats, Floats]:
    """The kernel and the bias of a convolution that takes in the batch norm after it."""
    mean, deviation = _statistics(weights, f"{layer}.norm")
    gain = weights[f"{layer}.norm.weight"] / deviation
    kernel = weights[f"{layer}.conv.weight"] * gain[:, None, None, None]
    return kernel, weights[f"{layer}.norm.bias"] - gain * mean


def _standardised(graph: Graph, x: str, weights: Weights, norm: str) -> str:
    mean, deviation = _statistics(weights, norm)
    return graph.node("Div", graph.node("Sub", x, mean), deviation)


def _statistics(weights: Weights, norm: str) -> tuple[Floats, Floats]:
    """The mean and the standard deviation that a batch norm removes."""
    return weights[f"{norm}.running_mean"], np.sqrt(weights[f"{norm}.running_var"] + _NORM_EPSILON)
