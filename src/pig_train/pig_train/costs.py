"""What an ONNX model costs: parameters, arithmetic and time."""

import math
import timeit
from pathlib import Path

import numpy as np
import onnx

from pig_core.model import Network


def gflops(path: Path) -> float:
    """Of its convolutions, counting a multiplication and an addition as two."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(path), data_prop=True).graph
    shapes = {
        one.name: [d.dim_value or 1 for d in one.type.tensor_type.shape.dim]
        for one in (*graph.value_info, *graph.output)
    }
    shapes |= {one.name: list(one.dims) for one in graph.initializer}
    convolutions = (node for node in graph.node if node.op_type == "Conv")
    return (
        sum(
            2 * math.prod(shapes[node.output[0]]) * math.prod(shapes[node.input[1]][1:])
            for node in convolutions
        )
        / 1e9
    )


def latency_ms(network: Network) -> float:
    return 1000 * float(np.median(timeit.repeat(network.warm_up, number=1, repeat=40)))
