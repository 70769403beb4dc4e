"""Writing files on a box that may lose power at any moment."""

import os
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """The file ends up whole, or as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f".{path.name}.part")
    try:
        with part.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)
