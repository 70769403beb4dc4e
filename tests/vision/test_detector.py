import io

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pig_core.config.loader import make_barn
from pig_core.errors import InputError
from pig_core.inference.resolver import ModelResolver
from pig_core.media.images import decode_image
from pig_vision import geometry
from pig_vision.detections import Detections
from pig_vision.detector import Detector, nms
from pig_vision.encodings import raw_to_bgr
from pig_vision.simulated_pen import SimulatedPen
from support.samples import barn_settings, constant_model

DETECTOR = Detector()
IMAGE, BOXES, _ = SimulatedPen().draw(0)


def assert_found(image, boxes):
    found = DETECTOR.detect(image)
    assert len(found) == len(boxes)
    assert geometry.iou(boxes, found.boxes).max(axis=1).min() > 0.6


@pytest.mark.parametrize("size", [(640, 360), (2304, 1296), (401, 301)])
def test_boxes_are_in_the_inputs_own_pixels(size):
    assert_found(cv2.resize(IMAGE, size), BOXES * np.tile(np.divide(size, (640, 360)), 2))


def test_a_phone_photo_is_turned_upright_first():
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6  # a quarter turn clockwise
    Image.fromarray(IMAGE[..., ::-1]).save(file, "JPEG", exif=exif)
    x1, y1, x2, y2 = BOXES.T
    assert_found(
        decode_image(file.getvalue(), "photo"), np.column_stack([360 - y2, x1, 360 - y1, x2])
    )


@pytest.mark.parametrize(
    ("encoding", "conversion"),
    [
        ("bgr8", None),
        ("rgb8", cv2.COLOR_BGR2RGB),
        ("mono8", cv2.COLOR_BGR2GRAY),
        ("yuv422_yuy2", cv2.COLOR_BGR2YUV_YUY2),
    ],
)
def test_every_usual_encoding_with_padded_rows(encoding, conversion):
    rows = np.pad(
        (IMAGE if conversion is None else cv2.cvtColor(IMAGE, conversion)).reshape(360, -1),
        ((0, 0), (0, 16)),
    )
    image = raw_to_bgr(memoryview(rows.tobytes()), encoding, 640, 360, rows.shape[1])
    assert encoding == "mono8" or np.abs(image.astype(int) - IMAGE).mean() < 3
    assert_found(image, BOXES)


@pytest.mark.parametrize(
    ("encoding", "width", "step"),
    [("bgr8", 640, 100), ("16UC1", 640, 1920), ("bgr8", 0, 1920), ("bgr8", 10**6, 1920)],
)
def test_a_malformed_image_is_refused(encoding, width, step):
    with pytest.raises(InputError):
        raw_to_bgr(memoryview(IMAGE.tobytes()), encoding, width, 360, step)


@pytest.mark.parametrize(
    "image",
    [
        np.zeros((360, 640, 3)),
        np.full((1, 1, 3), 255),
        np.random.default_rng(0).integers(0, 256, (360, 640, 3)),
        np.tile(IMAGE[:, :24], (1, 26, 1)),
    ],
    ids=["black", "one pixel", "static", "bare floor"],
)
def test_a_picture_with_no_pigs_gets_no_box(image):
    assert len(DETECTOR.detect(image.astype(np.uint8))) == 0


@given(st.integers(0, 1000))
def test_one_box_for_each_pig_whatever_postures_its_candidates_have(seed):
    rng = np.random.default_rng(seed)
    boxes = np.repeat(BOXES, 5, axis=0) + rng.uniform(-1.5, 1.5, (40, 4))
    rows = np.column_stack([boxes, rng.uniform(0.3, 1, 40), rng.dirichlet([1, 1], 40)])
    found = nms(rows, ("standing", "sitting"), 0.6)
    assert sorted(geometry.iou(found.boxes, BOXES).argmax(axis=1)) == list(range(8))
    np.testing.assert_allclose(found.posture_scores.sum(axis=1), 1)


V8 = np.zeros((1, 6, 50))
V8[0, :, 0] = 100, 50, 40, 20, 0.1, 0.9
V5 = np.zeros((1, 50, 7))
V5[0, 0] = 100, 50, 40, 20, 0.9, 0.1, 1.0
NAMES = {"names": "{0: 'Standing', 1: 'Sternal_lying'}"}


@pytest.mark.parametrize(
    ("output", "input_shape"),
    [(V8, (1, 3, 320, 320)), (V5, (1, 3, 320, 320)), (V8, ("n", 3, "h", "w"))],
    ids=["v8", "v5", "dynamic"],
)
def test_an_ultralytics_export_loads_with_its_classes_mapped(tmp_path, output, input_shape):
    found = Detector(
        constant_model(tmp_path / "best.onnx", output, NAMES | {"imgsz": "[320, 320]"}, input_shape)
    ).detect(IMAGE)
    assert (found.postures, found.boxes.round().tolist()) == (
        ["lying_belly"],
        [[160, 80, 240, 120]],
    )
    assert found.scores == pytest.approx([0.9])


@pytest.mark.parametrize(
    ("output", "metadata", "reason"),
    [
        (V8, {}, "neither ours nor"),
        (V8, {"names": "{0: 'person', 1: 'pig'}"}, "unknown classes person"),
        (V8, NAMES | {"task": "segment"}, "its task is 'segment'"),
        (np.zeros((1, 1000)), NAMES, "its output is"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_with_the_reason(tmp_path, output, metadata, reason):
    with pytest.raises(InputError, match=reason):
        Detector(constant_model(tmp_path / "best.onnx", output, metadata))


def test_doubt_about_the_side_does_not_stand_a_pig_up():
    classes = ("standing", "lying_belly", "lying_side", "sitting")
    scores = np.array([[0.4, 0.25, 0.3, 0.05], [0.3, 0.35, 0.1, 0.25]])
    pigs = Detections(classes, BOXES[:2], np.ones(2), scores, np.arange(2))
    assert pigs.postures == ["lying_side", "standing"]


def test_a_barn_may_name_the_papers_own_network(tmp_path):
    settings = barn_settings(models={"posture": "light-spd"})
    path = ModelResolver.for_barn(make_barn(settings, "barn.yaml", tmp_path)).path("posture")
    detector = Detector(path)
    assert detector.info.provenance["recipe"]["layout"]["backbone"] == "light-spd"
    assert len(detector.detect(IMAGE)) == len(BOXES)
