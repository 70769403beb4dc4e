"""Fast DDS's files in /dev/shm: a segment that each process sends from, and ports that it reads.

Each has a lock file NAME_el, which its owner holds for as long as it lives.
"""

import contextlib
import fcntl
import mmap
import struct
import time
from pathlib import Path

import psutil

_FOLDER = Path("/dev/shm")
_SEGMENT_LOCKS = f"fast*_{'[0-9a-f]' * 16}_el"  # fastrtps_ before Fast DDS 3, then fastdds_
_PORT_LOCKS = "fast*_port*_el"
# In this layout of Fast DDS's PortNode, `port_id` and `num_listeners` are followed by four more
# 32-bit fields and then the flags, of which the lowest is `is_port_ok`.
_PORT_LAYOUT, _FLAGS_AFTER_ID = b"port_node_abi5", 24


def _guarded_by(lock: Path) -> Path:
    return lock.with_name(lock.name.removesuffix("_el"))


def _is_free(lock: Path) -> bool:
    with lock.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


def own_segments() -> list[Path]:
    """The segments that this process publishes through. Once they are deleted, nobody hears it."""
    opened = (Path(file.path) for file in psutil.Process().open_files())
    return [_guarded_by(path) for path in opened if path.match(str(_FOLDER / _SEGMENT_LOCKS))]


def remove_dead_segments() -> None:
    """Free the memory of killed nodes."""
    for lock in _FOLDER.glob(_SEGMENT_LOCKS):
        with contextlib.suppress(OSError):
            # The maker of a new lock may not have taken it yet.
            if time.time() - lock.stat().st_mtime > 5 and _is_free(lock):
                _guarded_by(lock).unlink(missing_ok=True)
                lock.unlink()


def close_dead_ports() -> None:
    """Mark the ports of killed nodes as broken, so that their senders open them anew.

    A successor replaces the port's file, but senders keep writing to the old one until their
    watchdog finds it dead. It never does if the reader died between two messages, or if the wall
    clock has stepped back. The successor is then matched, and hears nothing.
    """
    for lock in _FOLDER.glob(_PORT_LOCKS):
        port = _guarded_by(lock)
        with (
            contextlib.suppress(OSError, ValueError),
            port.open("r+b") as file,
            mmap.mmap(file.fileno(), 0) as memory,
        ):
            id_at = memory.find(struct.pack("II", int(port.name.rpartition("port")[2]), 1))
            if id_at >= 0 and memory.find(_PORT_LAYOUT) >= 0 and _is_free(lock):
                memory[id_at + _FLAGS_AFTER_ID] &= ~1
