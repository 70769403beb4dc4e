"""Decoding a large RTSP stream on a Jetson's NVDEC, through GStreamer."""

import math
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from pig_core.config.schema import Camera
from pig_core.config.sources import with_escaped_login
from pig_core.media.video import to_bgr, video_frames
from pig_vision.gstreamer import can_time_out, has_gstreamer

_DEVICES = ("/dev/v4l2-nvdec", "/dev/nvhost-nvdec")  # JetPack 6's name, and the one before
# A sub-stream takes little CPU, and would use up one of NVDEC's few sessions.
_LEAST_PIXELS = 1280 * 720


def has_jetson_decoder() -> bool:
    """Without a timeout, a camera that stalled would never be opened again."""
    return any(Path(name).exists() for name in _DEVICES) and has_gstreamer() and can_time_out()


def jetson_pipeline(camera: Camera) -> str | None:
    """None for a stream that is better left to the CPU. It looks at one frame to tell."""
    if not camera.source.startswith("rtsp://"):
        return None
    with closing(video_frames(camera.source, camera.pixel_aspect)) as frames:
        _, frame = next(frames, (0, None))
        if not frame or frame.decoded.width * frame.decoded.height <= _LEAST_PIXELS:
            return None
        height, width = to_bgr(frame, camera.longest_side).shape[:2]
    uri = with_escaped_login(camera.source).replace("rtsp://", "rtspt://", 1)  # over TCP
    return decoding_pipeline(uri, width, height, camera.fps)


def decoding_pipeline(
    uri: str, width: int, height: int, fps: float, scaler: str = "nvvidconv"
) -> str:
    """uridecodebin picks the decoder. Frames are thinned and scaled before they reach the CPU."""
    escaped = quote(uri, safe="%:/?&=@[];,+")  # so that no character of it is GStreamer's syntax
    return (
        f'uridecodebin uri="{escaped}" ! videorate drop-only=true max-rate={math.ceil(2 * fps)} '
        f"! {scaler} ! video/x-raw,format=BGRx,width={width},height={height} "
        "! videoconvert ! video/x-raw,format=BGR ! appsink drop=true max-buffers=1 sync=false"
    )
