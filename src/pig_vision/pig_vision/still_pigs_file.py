"""The pigs that have lain still for long, kept on disk over a restart."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from pig_core.files import write_atomically
from pig_vision.pipeline import CameraPipeline
from pig_vision.still_pigs import Spot

_SPOTS_BY_CAMERA = TypeAdapter(dict[str, list[Spot]])


class StillPigsFile:
    """It only spares hours of watching, so a file that cannot be read or written is passed over."""

    def __init__(self, data_dir: Path) -> None:
        self._path, self._content = data_dir / "still-pigs.json", b"{}"

    def load(self, pipelines: Mapping[str, CameraPipeline]) -> None:
        with suppress(OSError, ValueError, TypeError):
            self._content = self._path.read_bytes()
            saved = _SPOTS_BY_CAMERA.validate_json(self._content)
            for camera, pipeline in pipelines.items():
                own = (spot for spot in saved.get(camera, []) if spot.pen in pipeline.pens)
                pipeline.still_pigs.resume(own)

    def save(self, pipelines: Mapping[str, CameraPipeline]) -> None:
        spots = {camera: one.still_pigs.worth_keeping() for camera, one in pipelines.items()}
        content = _SPOTS_BY_CAMERA.dump_json({camera: own for camera, own in spots.items() if own})
        if content != self._content:
            with suppress(OSError):
                write_atomically(self._path, content)
                self._content = content
