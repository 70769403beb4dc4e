"""Copy the public pens as the shipped posture model learnt from them.

python training/prepare_pens.py pens/train prepared-pens
"""

import csv
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np

from pig_core.images import read_image, write_image
from pig_train.posture.data import Frame, in_pixels
from pig_train.posture.readers import find_frames

# In fractions of a picture of the `concrete` scene that has its aisle on the left.
NEXT_PEN = np.array([(0.43, 0.0), (1.0, 0.0), (1.0, 0.62), (0.8, 0.47), (0.43, 0.16)])


def copy_pens(source: Path, copy: Path) -> None:
    for path in source.glob("*/*/*"):  # copytree would keep a read-only source's modes
        target = copy / path.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
    shutil.copyfile(source.parent / "classes.txt", copy / "classes.txt")


def add_postures(pens: Path) -> None:
    """The table lists, for a frame, the lines of its label file that stand and that lie."""
    classes = (pens / "classes.txt").read_text().split()
    with Path(__file__).with_name("model-labelled-postures.csv").open(newline="") as table:
        for row in csv.DictReader(table):
            path = pens / row["scene"] / "labels" / f"{row['frame']}.txt"
            boxes = [line.split() for line in path.read_text().splitlines()]
            for posture in ("standing", "lying"):
                for line in row[posture].split():
                    boxes[int(line) - 1][0] = str(classes.index(posture))
            path.write_text("".join(" ".join(box) + "\n" for box in boxes))


def hide_next_pen(frame: Frame) -> None:
    """Its pigs have no boxes, and would teach that pigs lying by a far wall are background."""
    image = read_image(frame.path)
    left, right = np.array_split(image[: len(image) // 3], 2, axis=1)
    mirrored = right.mean() > left.mean()  # the windows are on the aisle's side
    corners = np.abs(NEXT_PEN - (mirrored, 0)) * image.shape[1::-1]
    hidden = cv2.fillPoly(image.copy(), [corners.astype(np.int32)], (0, 0, 0))
    for x1, y1, x2, y2 in in_pixels(frame.boxes, image).clip(0).astype(int):
        hidden[y1:y2, x1:x2] = image[y1:y2, x1:x2]
    write_image(frame.path, hidden)


if __name__ == "__main__":
    public, prepared = map(Path, sys.argv[1:])
    copy_pens(public, prepared)
    add_postures(prepared)
    for frame in find_frames(prepared / "concrete"):
        hide_next_pen(frame)
