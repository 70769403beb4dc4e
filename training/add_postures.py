"""Copy the public pens, giving boxes the postures of model-labelled-postures.csv.

    python training/add_postures.py pens/train labelled-pens

The table lists, for a frame, the lines of its label file that are standing and that are lying.
"""

import csv
import shutil
import sys
from pathlib import Path


def add_postures(source: Path, copy: Path) -> None:
    for path in source.glob("*/*/*"):  # copytree would keep a read-only source's modes
        target = copy / path.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
    classes = (source.parent / "classes.txt").read_text().split()
    (copy / "classes.txt").write_text("\n".join(classes))
    with Path(__file__).with_name("model-labelled-postures.csv").open(newline="") as table:
        for row in csv.DictReader(table):
            path = copy / row["scene"] / "labels" / f"{row['frame']}.txt"
            boxes = [line.split() for line in path.read_text().splitlines()]
            for posture in ("standing", "lying"):
                for line in row[posture].split():
                    boxes[int(line) - 1][0] = str(classes.index(posture))
            path.write_text("".join(" ".join(box) + "\n" for box in boxes))


if __name__ == "__main__":
    add_postures(*map(Path, sys.argv[1:]))
