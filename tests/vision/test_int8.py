import shutil

import numpy as np
import pytest

from pig_core.inference.installed import install, installed_model
from pig_core.inference.providers import has_int8_instructions
from pig_core.labels import is_lying
from pig_core.media.images import find_images, read_image
from pig_vision.detector import SHIPPED_MODEL, Detector
from pig_vision.simulated_pen import SimulatedPen

pytestmark = pytest.mark.skipif(not has_int8_instructions(), reason="this CPU does not run int8")


def counts(detector, images):
    """Of the pigs, and of those that lie."""
    found = [detector.detect(image).postures for image in images]
    return np.sum([(len(one), sum(map(is_lying, one))) for one in found], axis=0)


def test_the_int8_copy_counts_simulated_pens_as_the_float_model_does():
    int8, exact = Detector(), Detector(int8=False)
    assert (int8.model.is_int8, exact.model.is_int8) == (True, False)
    assert int8.model.name == exact.model.name
    images = [SimulatedPen(seed).draw(0)[0] for seed in range(10)]
    assert counts(int8, images) == pytest.approx(counts(exact, images), abs=1)


@pytest.mark.parametrize("scene", ["slats", "nursery", "crowded-night-2", "concrete"])
def test_and_real_ones(shared_data, scene):
    images = list(map(read_image, find_images(shared_data / "pens/train" / scene)[-19:]))
    pigs, lying = counts(Detector(int8=False), images)
    assert counts(Detector(), images) == pytest.approx([pigs, lying], abs=0.03 * pigs)


def test_it_is_installed_with_its_model_and_passed_over_once_it_is_damaged(tmp_path):
    install(tmp_path, "posture", Detector().model)
    installed = installed_model(tmp_path, "posture")
    assert Detector(installed).model.is_int8
    shutil.copyfile(SHIPPED_MODEL, installed.with_suffix(".int8.onnx"))
    detector = Detector(installed)
    assert not detector.model.is_int8
    assert len(detector.detect(SimulatedPen().draw(0)[0])) == 8
