import av
import pytest

from pig_core.errors import InputError
from pig_train.posture.time_labels import label_recording
from pig_vision import geometry
from pig_vision.detector import Detector
from pig_vision.simulated_pen import SimulatedPen


def recording(path, visitor_in, frames=8, step_s=20):
    """The top row of pigs rests; the bottom row is there at times."""
    pen = SimulatedPen().draw(0)[0]
    half_empty = pen.copy()
    half_empty[180:] = pen[:2, :, :].mean(axis=(0, 1))
    with av.open(path, "w") as video:
        stream = video.add_stream("mjpeg", 1, width=640, height=360, pix_fmt="yuvj420p")
        stream.bit_rate = 2_000_000
        for index in range(frames):
            frame = av.VideoFrame.from_ndarray(pen if index in visitor_in else half_empty, "bgr24")
            frame.pts = step_s * index
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path


def test_pigs_that_stay_are_lying_and_those_that_pass_are_standing(tmp_path):
    frames = label_recording(recording(tmp_path / "pen.mkv", {3}), Detector(), tmp_path / "frames")
    assert all(frame.path.is_file() and not frame.complete for frame in frames)
    in_top_row = geometry.centres(frames[3].boxes)[:, 1] < 0.5
    assert in_top_row.sum() == (~in_top_row).sum() == 4
    assert frames[3].labels == ["lying" if top else "standing" for top in in_top_row]


def test_a_recording_in_which_no_pig_walks_is_refused(tmp_path):
    with pytest.raises(InputError, match="some that walk"):
        label_recording(recording(tmp_path / "pen.mkv", range(8)), Detector(), tmp_path / "frames")


def test_what_never_changes_in_an_hour_may_be_a_feeder_and_is_not_taught(tmp_path):
    path = recording(tmp_path / "pen.mkv", {3, *range(10, 20)}, frames=40, step_s=90)
    frames = label_recording(path, Detector(), tmp_path / "frames")
    assert {label for frame in frames for label in frame.labels} == {"lying", "standing"}
    assert all((geometry.centres(frame.boxes)[:, 1] > 0.5).all() for frame in frames)
