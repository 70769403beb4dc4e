"""Decoding sound and video from files and network streams."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from pig_core.errors import InputError

_NETWORK_TIMEOUT_S = 5.0


def is_url(source: str) -> bool:
    return re.match(r"[a-z][a-z0-9+]*://", source, re.IGNORECASE) is not None


def without_secrets(text: str) -> str:
    """Cameras take their password before the host or in the query: hide both."""
    text = re.sub(r"(://)\S*@", r"\1***@", text)
    return re.sub(r"(://[^\s?&]*)[?&]\S*", r"\1?***", text)


@contextmanager
def open_media(source: str | Path) -> Iterator[InputContainer]:
    name = str(source)
    try:
        if is_url(name):
            options = {"rtsp_transport": "tcp"}
            container = av.open(name, options=options, timeout=_NETWORK_TIMEOUT_S)
        elif name.startswith(("/dev/video", "/dev/v4l/")):
            container = av.open(name, format="v4l2")
        else:  # absolute, so that FFmpeg does not read "12:30.wav" as a protocol
            container = av.open(str(Path(name).absolute()), metadata_errors="replace")
        with container:
            yield container
    except av.FFmpegError as error:
        raise InputError(f"{without_secrets(name)}: {error.strerror}") from None


def to_mono(frame: av.AudioFrame) -> np.ndarray:
    """Float samples from -1 to 1, the mean of all channels."""
    samples = frame.to_ndarray()
    channels = samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T
    mono: np.ndarray = channels.mean(axis=0, dtype=np.float32)
    if samples.dtype.kind == "f":
        return np.nan_to_num(mono, posinf=0, neginf=0)
    full_scale = np.float32(2 ** (8 * samples.itemsize - 1))
    return mono / full_scale - np.float32(samples.dtype.kind == "u")


def audio_blocks(source: str | Path) -> Iterator[tuple[np.ndarray, int]]:
    """Mono samples and their rate, a block at a time."""
    with open_media(source) as container:
        if not container.streams.audio:
            raise InputError(f"{without_secrets(str(source))}: has no sound")
        for frame in container.decode(audio=0):
            if frame.samples:
                yield to_mono(frame), frame.sample_rate


def video_frames(source: str | Path) -> Iterator[tuple[float, av.VideoFrame]]:
    """Seconds from the first frame, and each frame. Convert only those you use: see `to_bgr`."""
    with open_media(source) as container:
        if not container.streams.video:
            raise InputError(f"{without_secrets(str(source))}: has no video")
        stream = container.streams.video[0]
        stream.thread_count = 1
        rate, first = float(stream.guessed_rate or 25), None
        for index, frame in enumerate(container.decode(stream)):
            time_s = index / rate if frame.pts is None else frame.time
            first = time_s if first is None else first
            yield time_s - first, frame


def to_bgr(frame: av.VideoFrame, longest_side: int | None = None) -> np.ndarray:
    """The frame as a player would show it, scaled down to `longest_side` if it is larger."""
    scale = min(1, longest_side / max(frame.width, frame.height)) if longest_side else 1
    width, height = max(1, round(frame.width * scale)), max(1, round(frame.height * scale))
    image = frame.reformat(width, height, "bgr24", interpolation="AREA").to_ndarray()
    return np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)))
