"""Reading YOLO, COCO and LabelMe data, and crops in a folder per class."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import yaml

from pig_core.errors import InputError
from pig_core.images import find_images, read_image
from pig_core.labels import PARTIAL_POSTURES, POSTURES, posture_label
from pig_train.posture.data import Crop, Frame


def find_frames(folder: Path) -> list[Frame]:
    """Every YOLO scene (images/ beside labels/), COCO file and LabelMe file under `folder`."""
    return [*_yolo_frames(folder), *_json_frames(folder)]


def is_test(path: Path, folder: Path) -> bool:
    return "test" in path.relative_to(folder).parts


def read_frames(folder: Path, incomplete: Collection[str] = ()) -> list[Frame]:
    """All but those in a test/ folder."""
    frames = [frame for frame in find_frames(folder) if not is_test(frame.path, folder)]
    if not frames:
        raise InputError(
            f"{folder}: found no images/ beside labels/, and no COCO or LabelMe .json file"
        )
    for frame in frames:
        frame.complete = frame.scene not in incomplete
    return frames


def read_crops(folder: Path) -> list[Crop]:
    crops = [
        Crop(read_image(path), our_label(path.parent.name, path.parent), path.parent.name)
        for path in find_images(folder)
        if not is_test(path, folder)
    ]
    if not crops:
        raise InputError(f"{folder}: found no pictures; expected a folder for each posture")
    return crops


def our_label(name: str, source: Path) -> str:
    label = posture_label(name)
    if label is None:
        known = ", ".join((*POSTURES, *PARTIAL_POSTURES))
        raise InputError(f"{source}: unknown class '{name}'; rename it to one of {known}")
    return label


def _class_names(labels: Path) -> tuple[dict[int, str], Path]:
    for folder in (labels.absolute(), *labels.absolute().parents):
        if (path := folder / "classes.txt").is_file():
            return dict(enumerate(path.read_text("utf-8-sig").strip().splitlines())), path
        if (path := folder / "data.yaml").is_file():
            names = yaml.safe_load(path.read_bytes()).get("names", [])
            return names if isinstance(names, dict) else dict(enumerate(names)), path
    raise InputError(f"{labels}: no classes.txt or data.yaml in or above it names the class ids")


def _yolo_rows(path: Path, names: Collection[int]) -> Iterator[tuple[int, np.ndarray]]:
    """Each line's class id and points: a box's two corners, or an outline."""
    lines = path.read_text("utf-8-sig").splitlines() if path.is_file() else []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            class_id, *values = map(float, line.split())
            points = np.array(values, np.float32).reshape(-1, 2)
        except ValueError:
            class_id, points = -1, np.zeros(0, np.float32)
        if class_id not in names or len(points) < 2 or not (np.abs(points - 0.5) < 0.6).all():
            raise InputError(
                f"{path}, line {number}: expected a listed class id, then x y width height "
                "(or an outline) in fractions of the picture"
            )
        if len(points) == 2:
            points = np.array([points[0] - points[1] / 2, points[0] + points[1] / 2])
        yield int(class_id), points


def _yolo_frames(folder: Path) -> Iterator[Frame]:
    for images in sorted(folder.rglob("images")):
        labels = images.with_name("labels")
        if not labels.is_dir():
            continue
        names, names_file = _class_names(labels)
        for path in find_images(images):
            text = path.relative_to(images).with_suffix(".txt")
            rows = list(_yolo_rows(labels / text, names))
            outlined = [*rows, *_yolo_rows(images.with_name("outlines") / text, names)]
            boxes = [[*points.min(axis=0), *points.max(axis=0)] for _, points in rows]
            yield Frame(
                path,
                images.absolute().parent.name,
                np.array(boxes, np.float32).reshape(-1, 4),
                [our_label(names[class_id], names_file) for class_id, _ in rows],
                [points for _, points in outlined if len(points) > 2],
            )


def _json_frames(folder: Path) -> Iterator[Frame]:
    for path in sorted(folder.rglob("*.json")):
        try:
            content = json.loads(path.read_bytes())
            if isinstance(content, dict) and "annotations" in content:
                yield from _coco_file(content, path, folder)
            elif isinstance(content, dict) and "shapes" in content:
                yield _labelme_file(content, path)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path}: not a valid COCO or LabelMe file ({error!r})") from error


def _coco_file(coco: dict, path: Path, folder: Path) -> Iterator[Frame]:
    names = {category["id"]: category["name"] for category in coco["categories"]}
    pigs_of = defaultdict(list)
    for pig in coco["annotations"]:
        pigs_of[pig["image_id"]].append(pig)
    pictures = find_images(folder)
    for image in sorted(coco["images"], key=lambda image: image["file_name"]):
        picture: Path | None = path.parent / image["file_name"]
        if picture and not picture.is_file():
            picture = next((p for p in pictures if p.match(image["file_name"])), None)
        if picture is None:
            raise InputError(f"{path}: its picture {image['file_name']} is not under {folder}")
        pigs = pigs_of[image["id"]]
        boxes = np.array([pig["bbox"] for pig in pigs], np.float32).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        boxes /= np.tile([image["width"], image["height"]], 2)
        labels = [our_label(names[pig["category_id"]], path) for pig in pigs]
        yield Frame(picture, path.absolute().parent.name, boxes, labels)


def _labelme_file(content: dict, path: Path) -> Frame:
    picture = path.parent / content["imagePath"].replace("\\", "/")
    if not picture.is_file():
        raise InputError(f"{path}: its picture {content['imagePath']} is missing")
    boxes, outlines = [], []
    for shape in content["shapes"]:
        if (kind := shape.get("shape_type") or "polygon") not in ("rectangle", "polygon"):
            raise InputError(f"{path}: has a {kind}; expected rectangles or polygons")
        points = np.array(shape["points"], np.float32) / (
            content["imageWidth"],
            content["imageHeight"],
        )
        boxes.append([*points.min(axis=0), *points.max(axis=0)])
        outlines += [points] * (kind == "polygon")
    labels = [our_label(shape["label"], path) for shape in content["shapes"]]
    return Frame(
        picture,
        path.absolute().parent.name,
        np.array(boxes, np.float32).reshape(-1, 4),
        labels,
        outlines,
    )
