import shutil

import numpy as np
import pytest

from pig_core.library import labels_of
from pig_train import exchange
from pig_train.posture.readers import read_frames
from support.datasets import PAPER_SOUNDS, sound_folders, yolo_scenes
from support.tools import cli


def imported(source, barn):
    library = labels_of(barn)
    for found in exchange.read_folder(source):
        library.put(found.item, found.media)
    return library


@pytest.mark.parametrize("form", ["yolo", "coco", "labelme"])
def test_frames_survive_export_with_their_days(tmp_path, form):
    library = imported(
        yolo_scenes(tmp_path / "in", ("monday", "tuesday"), count=2), tmp_path / "barn"
    )
    exchange.write_frames(library, form, tmp_path / "out")
    ours, theirs = (
        sorted(frames, key=lambda frame: frame.path.name)
        for frames in (exchange.frames_of(library), read_frames(tmp_path / "out"))
    )
    assert [(one.scene, one.labels) for one in ours] == [(one.scene, one.labels) for one in theirs]
    np.testing.assert_allclose(
        [one.boxes for one in ours], [one.boxes for one in theirs], atol=1e-5
    )
    assert len(ours) == 4


def test_sounds_and_crops_go_out_in_class_folders_and_coming_back_adds_no_sound_twice(tmp_path):
    folder = ("--data-dir", tmp_path / "barn")
    cli("labels", "import", sound_folders(tmp_path / "sounds", count=1), *folder)
    imported(yolo_scenes(tmp_path / "pens", count=1), tmp_path / "barn")
    cli("labels", "export", tmp_path / "out", "--format", "folders", *folder)
    assert sorted(path.parent.name for path in tmp_path.glob("out/sounds/*/*.wav")) == PAPER_SOUNDS
    assert len(list(tmp_path.glob("out/frames/*/*.jpg"))) == 8
    report = cli("labels", "import", tmp_path / "out", *folder).stdout
    assert "6 sounds" in report
    assert "9 frames" in report


def test_common_spellings_are_mapped_and_an_unknown_class_is_named_with_nothing_imported(tmp_path):
    data = yolo_scenes(
        tmp_path / "in", count=2, names=["STD", "Sternal_lying", "Lying on side", "Sit", "MOT"]
    )
    assert {label for frame in read_frames(data) for label in frame.labels} >= {
        "standing",
        "lying_belly",
        "lying_side",
        "mounting",
    }
    (data / "classes.txt").write_text("STD\nLOB\nprone\nsit\nEating")
    assert (
        "unknown class 'Eating'"
        in cli("labels", "import", data, "--data-dir", tmp_path / "barn", code=1).stderr
    )
    assert not (tmp_path / "barn").exists()


def test_a_duplicate_across_train_and_test_is_reported(tmp_path):
    data = yolo_scenes(tmp_path / "in", ("train", "test"), count=3)
    shutil.copy(data / "train/images/2.jpg", data / "test/images/0.jpg")
    assert list(exchange.leaks(list(exchange.read_folder(data)), data)) == [
        (data / "test/images/0.jpg", data / "train/images/2.jpg")
    ]
