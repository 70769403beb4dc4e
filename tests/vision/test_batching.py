import numpy as np
import pytest

from pig_core.config.schema import Barn
from pig_vision import batching
from pig_vision.batching import FrameBatcher, batch_size
from pig_vision.detector import Detector
from pig_vision.pipeline import CameraPipeline
from pig_vision.simulated_pen import SimulatedPen
from support.samples import barn_settings

IMAGES = [SimulatedPen(seed).draw(0)[0] for seed in range(5)]
IMAGES[1] = np.ascontiguousarray(IMAGES[1].transpose(1, 0, 2))


def test_each_picture_of_a_batch_gets_what_it_would_alone():
    together, alone = Detector(batch=3), Detector(int8=False)
    assert together.model.input_shape[0] == 3
    for image, found in zip(IMAGES, together.detect_many(IMAGES), strict=True):
        assert len(found) == 8
        np.testing.assert_allclose(found.boxes, alone.detect(image).boxes, atol=0.01)


def test_frames_wait_until_the_batch_is_full_or_flushed_and_keep_their_order():
    batcher, done = FrameBatcher(detector := Detector(batch=3)), []
    for index, image in enumerate(IMAGES):
        frame = CameraPipeline(detector, {"pen": None}).look_at(image, 0)
        batcher.add(frame, lambda _, index=index: done.append(index))
        assert len(done) == (0 if index < 2 else 3)
    batcher.flush()
    assert done == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(("cameras", "on_a_gpu"), [(1, 1), (28, 2), (100, 8)])
def test_only_a_gpu_with_many_cameras_gets_a_batch(monkeypatch, cameras, on_a_gpu):
    sources = {f"camera{n}": {"source": "simulated"} for n in range(cameras)}
    barn = Barn.model_validate(barn_settings(rooms={"room": {}}) | {"cameras": sources})
    for provider, size in (("CPUExecutionProvider", 1), ("CUDAExecutionProvider", on_a_gpu)):
        monkeypatch.setattr(batching, "provider_names", lambda _, provider=provider: [provider])
        assert batch_size(barn) == size
    assert batching.load_detector(barn, None, "auto", 1).model.input_shape[0] == 1  # no GPU here
