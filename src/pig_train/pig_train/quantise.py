"""The int8 copy of a convolutional network, which a CPU runs in place of the float one."""

import copy
import logging
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
from scipy.cluster.hierarchy import DisjointSet

from pig_core.inference.session import open_session

_CHANNEL_WISE = ("Relu", "Add", "Resize", "Cast")  # a channel's positive scale passes through these
_PADDED = "padded"
_MIGRATION = 0.6  # SmoothQuant's alpha: how much of the activations' spread the weights take on
_FAST_INPUTS = 4  # onnxruntime's quick int8 convolution needs a multiple of this many channels


@dataclass
class _Stream:
    """Tensors whose channels share one scale, with the convolutions that write and read them."""

    tensors: list[str] = field(default_factory=list)
    writers: list[onnx.NodeProto] = field(default_factory=list)
    readers: list[onnx.NodeProto] = field(default_factory=list)


class _Batches(CalibrationDataReader):
    def __init__(self, batches: Sequence[np.ndarray]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(({"input": batch} for batch in self._batches), None)


def quantise(
    model: onnx.ModelProto,
    batches: Sequence[np.ndarray],
    layers: tuple[str, ...],
    mean: float,
    spread: float,
) -> bytes:
    """The model with int8 in the nodes whose names start with `layers`, calibrated on `batches`.

    The model must begin by normalising RGB from 0 to 1 with `mean` and `spread`. Its copy takes
    (n, height, width, 4) RGBA bytes, which are the quantised form of that already.
    """
    as_bytes = {
        "scale": np.array(1 / 255 / spread, np.float32),
        "zero_point": np.array(round(255 * mean), np.uint8),
    }

    model = copy.deepcopy(model)
    equalise(model, batches)
    _pad_first_convolution(model)
    chosen = [node.name for node in model.graph.node if node.name.startswith(layers)]
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "int8.onnx"
        logging.disable(logging.WARNING)  # it advises a pre-processing that the export has done
        try:
            quantize_static(
                model,
                out,
                _Batches(batches),
                per_channel=True,
                activation_type=QuantType.QUInt8,
                nodes_to_quantize=chosen,
                # The mean of the pictures' peaks: clipping rare ones leaves finer steps.
                extra_options={
                    "CalibMovingAverage": True,
                    "TensorQuantOverrides": {_PADDED: [as_bytes]},
                },
            )
        finally:
            logging.disable(logging.NOTSET)
        model = onnx.load(out)
    _take_bytes(model)
    return bytes(model.SerializeToString())


def equalise(model: onnx.ModelProto, batches: Sequence[np.ndarray]) -> None:
    """Rescale channels towards one range, which leaves the model's output as it is.

    A tensor has one int8 scale, so one large channel leaves the others a few levels. Each channel
    is divided by peak^alpha / weight^(1 - alpha) where it is written, and multiplied by that where
    it is read (Nagel et al., 2019; Xiao et al., 2023).
    """
    streams = list(_streams(model.graph))
    peaks = _channel_peaks(model, [name for one in streams for name in one.tensors], batches)
    weights = {one.name: numpy_helper.to_array(one).copy() for one in model.graph.initializer}
    for stream in streams:
        peak = np.max([peaks[name] for name in stream.tensors], axis=0)
        scale = _floored(peak)
        kernels = [weights[node.input[1]] for node in stream.readers]
        # A depthwise kernel has a scale for each channel, so it takes any factor for free.
        if dense := [np.abs(one) for one in kernels if one.shape[1] > 1]:
            rows = [one.max((2, 3)) / one.max((1, 2, 3))[:, None].clip(1e-12) for one in dense]
            weight = _floored(np.vstack(rows).max(axis=0))
            scale = scale**_MIGRATION / weight ** (1 - _MIGRATION)
        for node in stream.writers:
            weights[node.input[1]] /= scale[:, None, None, None]
            weights[node.input[2]] /= scale
        for kernel in kernels:
            kernel *= scale[:, None, None] if kernel.shape[1] > 1 else scale[:, None, None, None]
    for one in model.graph.initializer:
        one.CopyFrom(numpy_helper.from_array(weights[one.name], one.name))


def _floored(sizes: np.ndarray) -> np.ndarray:
    """A channel that the calibration barely used may be in full use in another barn."""
    return np.asarray(np.maximum(sizes, max(0.3 * float(np.median(sizes)), 1e-6)))


def _streams(graph: onnx.GraphProto) -> Iterator[_Stream]:
    """Those that nothing but convolutions writes or reads."""
    joined = DisjointSet(name for node in graph.node for name in (*node.input, *node.output))
    for node in graph.node:
        if node.op_type in _CHANNEL_WISE:
            for name in node.input if node.op_type == "Add" else node.input[:1]:
                joined.merge(name, node.output[0])
    streams: dict[str, _Stream] = defaultdict(_Stream)
    fixed = {joined[one.name] for one in (*graph.input, *graph.output)}
    before_relu = {node.input[0] for node in graph.node if node.op_type == "Relu"}
    for node in graph.node:
        if node.op_type == "Conv":
            streams[joined[node.input[0]]].readers.append(node)
            streams[joined[node.output[0]]].writers.append(node)
        elif node.op_type not in _CHANNEL_WISE:
            fixed |= {joined[name] for name in (*node.input, *node.output)}
        if node.output[0] not in before_relu:
            streams[joined[node.output[0]]].tensors.append(node.output[0])
    return (one for root, one in streams.items() if root not in fixed and one.readers)


def _channel_peaks(
    model: onnx.ModelProto, names: list[str], batches: Sequence[np.ndarray]
) -> dict[str, np.ndarray]:
    probed = copy.deepcopy(model)
    probed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = open_session(probed.SerializeToString())
    peaks = [
        [np.abs(one).max((0, 2, 3)) for one in session.run(names, {"input": batch})]
        for batch in batches
    ]
    return {name: np.max(own, axis=0) for name, *own in zip(names, *peaks, strict=True)}


def _pad_first_convolution(model: onnx.ModelProto) -> None:
    """Give the picture a fourth, empty channel."""
    graph = model.graph
    index, first = next(pair for pair in enumerate(graph.node) if pair[1].op_type == "Conv")
    stored = next(one for one in graph.initializer if one.name == first.input[1])
    kernel = numpy_helper.to_array(stored)
    extra = -kernel.shape[1] % _FAST_INPUTS
    padded = np.pad(kernel, ((0, 0), (0, extra), (0, 0), (0, 0)))
    stored.CopyFrom(numpy_helper.from_array(padded, stored.name))
    graph.initializer.append(
        numpy_helper.from_array(np.array([0, 0, 0, 0, 0, extra, 0, 0]), "pads")
    )
    pad = helper.make_node("Pad", [first.input[0], "pads"], [_PADDED], "pad")
    first.input[0] = _PADDED
    graph.node.insert(index, pad)


def _take_bytes(model: onnx.ModelProto) -> None:
    """Put a transposition in place of all that leads up to the quantised picture."""
    graph = model.graph
    node = next(one for one in graph.node if one.input[:1] == [_PADDED])
    writers = {one.output[0]: one for one in graph.node}
    transpose = helper.make_node("Transpose", ["input"], node.output, perm=[0, 3, 1, 2])
    while node:
        graph.node.remove(node)
        node = writers.get(node.input[0])
    graph.node.insert(0, transpose)
    count, _, height, width = (one.dim_value for one in graph.input[0].type.tensor_type.shape.dim)
    shape = (count, height, width, _FAST_INPUTS)
    graph.input[0].CopyFrom(helper.make_tensor_value_info("input", onnx.TensorProto.UINT8, shape))
    used = {name for one in graph.node for name in one.input}
    for unused in [one for one in graph.initializer if one.name not in used]:
        graph.initializer.remove(unused)
    for unused in [
        one for one in graph.node if one.op_type == "Constant" and one.output[0] not in used
    ]:
        graph.node.remove(unused)
