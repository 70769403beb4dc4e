from functools import cache
from itertools import islice

import cv2
import numpy as np
import pytest

from pig_vision.activity import MotionDetector, SmallPicture, is_unchanged
from pig_vision.measures import measure_activity
from pig_vision.picture_health import PictureHealth
from pig_vision.simulated_pen import SimulatedPen

_NOISE = np.random.default_rng(0).normal(0, 1, (500, 640, 1)).astype(np.float32)


def noisy(image, sigma, index):
    noise = np.roll(_NOISE, 37 * index + 11, axis=(0, 1))[: len(image)]
    return np.clip(image + sigma * noise, 0, 255).astype(np.uint8)


def grey(image):
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def activities(frames, fps=1, polygon=None):
    motion = MotionDetector()
    masks = (
        motion.update(SmallPicture.of(image), index / fps) for index, image in enumerate(frames)
    )
    tallies = (measure_activity(mask, polygon) for mask in masks)
    return np.array([total if weight else np.nan for total, weight in tallies])


@pytest.fixture
def real(shared_data):
    return frames_of(shared_data / "recordings/marked-pen.mp4")


@cache
def frames_of(path):
    """The first 30 seconds, at three frames a second."""
    video = cv2.VideoCapture(str(path))
    return list(islice((video.retrieve()[1] for _ in iter(video.grab, False)), 0, 450, 5))


def test_a_dim_noisy_grey_copy_reads_as_the_original(real):
    copy = (noisy(0.3 * grey(image).astype("f4"), 6, i) for i, image in enumerate(real[::3]))
    assert np.nanmean(activities(copy)) == pytest.approx(np.nanmean(activities(real[::3])), rel=0.3)


@pytest.mark.parametrize("light", [0.15, 0.25, 0.5])
def test_a_lamp_in_a_dim_picture_hides_no_movement(real, light):
    dim = [(light * image + 10).astype("u1") for image in real[::3]]
    lit = [cv2.circle(image.copy(), (70, 130), 70, (250, 250, 250), -1) for image in dim]
    assert np.nanmean(activities(lit)) == pytest.approx(np.nanmean(activities(dim)), rel=0.15)
    pictures = list(map(SmallPicture.of, lit))
    assert not any(map(is_unchanged, pictures, pictures[1:]))


def test_the_frame_rate_does_not_matter_until_it_is_too_low_to_tell(real):
    fast = np.nanmean(activities(real, 3))
    for step in (2, 3, 6):
        assert np.nanmean(activities(real[::step], 3 / step)) == pytest.approx(fast, rel=0.15)
    assert np.isnan(activities(real[::15], 0.2)).all()


_ROWS = np.arange(480, dtype="f4")[:, None, None]
_ACROSS = np.linspace(0, 1, 640, dtype="f4")[:, None]
_NO_MOVEMENT = {
    "flicker": lambda image, i: image * (1 + 0.3 * np.sin(2.1 * i)),
    "rolling bands": lambda image, i: image * (1 + 0.15 * np.sin(_ROWS / 25 + 2 * i)),
    "a cloud": lambda image, i: image * (1 + 0.2 * np.sin(i) * _ACROSS),
    "a clock": lambda image, i: cv2.putText(
        image.astype("u1"), f"12:00:{i:02}", (9, 40), 0, 1.2, (255, 255, 255), 3
    ),
}


@pytest.mark.parametrize("change", _NO_MOVEMENT)
def test_a_frozen_noisy_picture_reads_under_a_tenth(real, change):
    frames = (noisy(_NO_MOVEMENT[change](real[0].astype("f4"), i), 6, i) for i in range(12))
    assert activities(frames)[2:].mean() < 0.1 * np.nanmean(activities(real[::3]))


def test_the_switch_to_infrared_and_deep_noise_cannot_be_told():
    image = SimulatedPen().draw(0)[0]
    found = activities([image] * 4 + [grey(255 - image)] * 4)
    np.testing.assert_array_equal(found, [np.nan, np.nan, 0, 0] * 2)
    assert np.isnan(activities(noisy(0.2 * image, 25, i) for i in range(5))).all()


def test_a_pen_counts_only_its_own_floor():
    pen = SimulatedPen()
    frames = [np.hstack([pen.draw(time)[0][:, :320], pen.draw(0)[0][:, 320:]]) for time in range(9)]
    left, right = ([(a, 0), (b, 0), (b, 1), (a, 1)] for a, b in ((0, 0.5), (0.52, 1)))
    assert np.nanmean(activities(frames, polygon=left)) == pytest.approx(
        2 * np.nanmean(activities(frames)), rel=0.05
    )
    assert np.nanmean(activities(frames, polygon=left)) > 0.02
    assert np.nanmax(activities(frames, polygon=right)) == 0


@pytest.mark.parametrize(
    ("light", "noise", "state"),
    [(0.3, 6, "ok"), (0.05, 2, "dark"), (0.03, 12, "dark"), (0, 0, "black")],
)
def test_lights_off_is_told_from_a_dim_pen_and_a_dead_camera(light, noise, state):
    assert (
        PictureHealth().check(noisy(light * SimulatedPen().draw(0)[0], noise, 0), 0).state == state
    )
