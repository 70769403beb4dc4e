"""Fast DDS's segments in /dev/shm. Each has a lock file NAME_el, held open by its owner."""

import contextlib
import fcntl
import time
from pathlib import Path

import psutil

_FOLDER = Path("/dev/shm")
_LOCK_PATTERN = f"fast*_{'[0-9a-f]' * 16}_el"  # fastrtps_ before Fast DDS 3, then fastdds_


def _segment_of(lock: Path) -> Path:
    return lock.with_name(lock.name.removesuffix("_el"))


def own_segments() -> list[Path]:
    """The segments that this process publishes through. Once they are deleted, nobody hears it."""
    opened = (Path(file.path) for file in psutil.Process().open_files())
    return [_segment_of(path) for path in opened if path.match(str(_FOLDER / _LOCK_PATTERN))]


def remove_dead_segments() -> None:
    """Delete the segments of killed nodes, which are those whose lock nobody holds."""
    for lock in _FOLDER.glob(_LOCK_PATTERN):
        with contextlib.suppress(OSError), lock.open() as file:
            if time.time() - lock.stat().st_mtime > 5:  # its maker may not have locked it yet
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _segment_of(lock).unlink(missing_ok=True)
                lock.unlink()
