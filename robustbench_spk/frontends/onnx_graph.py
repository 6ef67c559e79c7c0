"""Build a small ONNX graph, one node after another."""

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

_IR_VERSION, _OPSET = 8, 17


class Graph:
    """A graph from one float tensor, `input`, to another. Each method returns its result's name."""

    input = "input"

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str | ArrayLike, **attributes: int | list[int]) -> str:
        """An input is an earlier result, or else a constant."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        output = f"{operator}{len(self._nodes)}"
        node = helper.make_node(operator, names, [output])
        node.attribute.extend(helper.make_attribute(*pair) for pair in attributes.items())
        self._nodes.append(node)
        return output

    def _constant(self, value: ArrayLike) -> str:
        array, name = np.asarray(value), f"constant{len(self._constants)}"
        typed = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        self._constants.append(numpy_helper.from_array(typed, name))
        return name

    def model(self, input_shape: list[int | str], output: str) -> bytes:
        """The content of an .onnx file. A size that is given as a word may vary."""
        taken = helper.make_tensor_value_info(self.input, TensorProto.FLOAT, input_shape)
        given = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "graph", [taken], [given], self._constants)
        opset = helper.make_opsetid("", _OPSET)
        model = helper.make_model(graph, ir_version=_IR_VERSION, opset_imports=[opset])
        return model.SerializeToString()
