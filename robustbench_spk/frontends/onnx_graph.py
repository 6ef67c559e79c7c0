"""Write a small ONNX graph. Importing the onnx package for that would cost every run a second.

The numbers are those of the fields in onnx.proto.
"""

import numpy as np
from numpy.typing import ArrayLike

_IR_VERSION, _OPSET = 8, 17
_FLOAT, _INT64 = 1, 7
_ATTRIBUTE_INT, _ATTRIBUTE_INTS = 2, 7


class Graph:
    """A graph from one float tensor, `input`, to another. Each method returns its result's name."""

    input = "input"

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def node(self, operator: str, *inputs: str | ArrayLike, **attributes: int | list[int]) -> str:
        """An input is an earlier result, or else a constant."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        output = f"{operator}{len(self._parts)}"
        fields = [*(_field(1, name) for name in names), _field(2, output), _field(4, operator)]
        fields += [_field(5, _attribute(*pair)) for pair in attributes.items()]
        self._parts.append(_field(1, b"".join(fields)))
        return output

    def _constant(self, value: ArrayLike) -> str:
        array, name = np.asarray(value), f"constant{len(self._parts)}"
        kind, layout = (_INT64, "<i8") if array.dtype.kind == "i" else (_FLOAT, "<f4")
        fields = [*(_field(1, size) for size in array.shape), _field(2, kind), _field(8, name)]
        self._parts.append(_field(5, b"".join(fields) + _field(9, array.astype(layout).tobytes())))
        return name

    def model(self, input_shape: list[int | str], output: str) -> bytes:
        """The content of an .onnx file. A size that is given as a word may vary."""
        sizes = (_field(1, _field(2 if isinstance(n, str) else 1, n)) for n in input_shape)
        floats = _field(1, _FLOAT)
        taken = _field(1, self.input) + _field(2, _field(1, floats + _field(2, b"".join(sizes))))
        given = _field(1, output) + _field(2, _field(1, floats))
        graph = b"".join([*self._parts, _field(2, "graph"), _field(11, taken), _field(12, given)])
        return _field(1, _IR_VERSION) + _field(7, graph) + _field(8, _field(2, _OPSET))


def _attribute(name: str, value: int | list[int]) -> bytes:
    if isinstance(value, int):
        return _field(1, name) + _field(3, value) + _field(20, _ATTRIBUTE_INT)
    return _field(1, name) + b"".join(_field(8, n) for n in value) + _field(20, _ATTRIBUTE_INTS)


def _field(number: int, value: int | str | bytes) -> bytes:
    """One field of a protocol buffer: a number that is not negative, a text or a message."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    """Seven bits to a byte, lowest first. The eighth says that more follow."""
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
