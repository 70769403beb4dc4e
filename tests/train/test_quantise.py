import numpy as np
import torch

from pig_core.inference.session import open_session
from pig_train.export import to_onnx
from pig_train.posture.network import load_network
from pig_train.quantise import equalise
from pig_vision.detector import SHIPPED_MODEL, Detector, network_input
from pig_vision.simulated_pen import SimulatedPen


def test_equalising_changes_the_weights_and_not_the_output():
    batch = network_input(SimulatedPen().draw(0)[0][None, :128, :160])
    with torch.no_grad():
        model = to_onnx(load_network(SHIPPED_MODEL, Detector().classes), batch.shape)
    before = model.SerializeToString()
    equalise(model, [batch])
    after = model.SerializeToString()
    assert after != before
    outputs = [open_session(one).run(None, {"input": batch})[0] for one in (before, after)]
    np.testing.assert_allclose(*outputs, rtol=1e-3, atol=1e-3)
