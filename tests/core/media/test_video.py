import numpy as np
import pytest

from pig_core.media.decoding import StreamReader
from pig_core.media.video import to_bgr, video_frames
from pig_vision.rate_limiter import RateLimiter
from support.tools import ffmpeg

# FFmpeg's options, and the most of its 180 packets that one frame a second may decode.
STREAMS = {
    "camera.mp4": ("-c:v libx264 -bf 0 -g 30", 115),
    "camera.ts": ("-c:v libx264 -bf 0 -g 15", 45),
    "bare.h264": ("-c:v libx264 -bf 0 -g 30", 115),
    "odd.mkv": ("-c:v libx264 -bf 0 -g 23", 150),
    "hevc.mp4": ("-c:v libx265 -x265-params keyint=30:bframes=0:log-level=none", 115),
    "pictures.avi": ("-c:v mjpeg", 15),
    "b-frames.mp4": ("-c:v libx264 -bf 2 -g 30", 181),
    "intra-refresh.mp4": ("-c:v libx264 -bf 0 -g 30 -intra-refresh 1", 181),
}


@pytest.mark.parametrize("name", STREAMS)
def test_a_wanted_frame_is_the_same_however_many_are_left_undecoded(tmp_path, monkeypatch, name):
    options, most = STREAMS[name]
    source = ["-f", "lavfi", "-i", "testsrc2=d=12:s=160x96:r=15"]
    ffmpeg(*source, *options.split(), path := tmp_path / name)
    every = {time_s: to_bgr(frame) for time_s, frame in video_frames(path)}
    assert list(every) == pytest.approx(np.arange(180) / 15, abs=0.002)

    packets, decode = [], StreamReader.decode
    monkeypatch.setattr(StreamReader, "decode", lambda *one: packets.append(1) or decode(*one))
    wanted = {t: to_bgr(frame) for t, frame in video_frames(path, wants=RateLimiter(1).wants)}
    assert list(wanted) == pytest.approx(range(12), abs=0.002)
    assert all(np.array_equal(image, every[time_s]) for time_s, image in wanted.items())
    assert len(packets) <= most


def test_a_stream_with_hardly_a_key_frame_keeps_few_packets_waiting(tmp_path, monkeypatch):
    monkeypatch.setattr("pig_core.media.video._MOST_WAITING", 10)
    source = ["-f", "lavfi", "-i", "testsrc2=d=8:s=160x96:r=15"]
    ffmpeg(*source, "-bf", 0, "-force_key_frames", "0,0.2", path := tmp_path / "a.mp4")
    *_, (last_s, last) = video_frames(path)
    ((_, alone),) = video_frames(path, wants=lambda time_s: time_s == last_s)
    assert np.array_equal(to_bgr(alone), to_bgr(last))
