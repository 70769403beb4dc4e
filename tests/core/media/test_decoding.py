import errno
import struct

import av
import numpy as np
import pytest

from pig_core.errors import InputError
from pig_core.media.decoding import audio_blocks, open_media
from pig_core.media.images import read_image, write_image
from pig_core.media.video import shown_size, to_bgr, video_frames
from pig_vision.simulated_pen import SimulatedPen
from support.samples import room_audio, room_wav
from support.tools import ffmpeg

IMAGE = SimulatedPen().draw(0)[0]
TONE = ["-f", "lavfi", "-i", "sine=d=3:r=16000"]
BARS = ["-f", "lavfi", "-i", "testsrc=d=3:s=64x48:r=10"]


def length(path):
    return sum(len(block.samples) for block in audio_blocks(path))


@pytest.mark.parametrize(
    ("riff_size", "data_size"),
    [(3236, 3200), (36, 0), (0, 0), (None, 3200), (2**32 - 1, 2**32 - 1)],
)
def test_a_wav_is_read_to_its_end_whatever_its_header_says(tmp_path, riff_size, data_size):
    content = bytearray(room_wav(path := tmp_path / "a.wav").read_bytes())
    struct.pack_into("<I", content, 4, len(content) - 8 if riff_size is None else riff_size)
    struct.pack_into("<I", content, 40, data_size)
    path.write_bytes(content)
    assert length(path) == len(room_audio())


@pytest.mark.parametrize("stated", [0, 3200, 96_000])
def test_so_is_an_rf64_wav(tmp_path, stated):
    ffmpeg(*TONE, "-rf64", "always", path := tmp_path / "a.wav")
    content = bytearray(path.read_bytes())
    struct.pack_into("<QQ", content, 28, stated, stated // 2)
    path.write_bytes(content)
    assert length(path) == 48_000


@pytest.mark.parametrize(
    ("name", "chunk", "offset", "size_format"),
    [("a.aiff", b"SSND", 4, ">I"), ("a.w64", b"data", 16, "<Q"), ("a.caf", b"data", 4, ">Q")],
)
def test_other_headers_that_state_too_little_are_named(tmp_path, name, chunk, offset, size_format):
    ffmpeg(*TONE, path := tmp_path / name)
    assert length(path) == 48_000
    content = bytearray(path.read_bytes())
    struct.pack_into(size_format, content, content.index(chunk) + offset, 3200)
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"header states only 0\.1 s"):
        length(path)


@pytest.mark.parametrize("start", [b"guan" + struct.pack("<I", 9000), b"ID3\x03\0\0\0\0"])
def test_tags_after_a_wavs_samples_are_not_sound(tmp_path, start):
    path = room_wav(tmp_path / "a.wav")
    path.write_bytes(path.read_bytes() + start + b"x" * 9000)
    assert length(path) == len(room_audio())


def test_padding_after_a_whole_video_is_no_cut_and_a_missing_index_is_one(tmp_path):
    ffmpeg(*BARS, path := tmp_path / "a.mp4")
    content = path.read_bytes()
    path.write_bytes(content + b"\x7fpadding" * 500)
    assert len(list(video_frames(path))) == 30
    path.write_bytes(content[: content.index(b"moov") - 500])
    with pytest.raises(InputError, match="cut short, before its index"):
        list(video_frames(path))


@pytest.mark.parametrize("starts", [(0, 0), (40_000, 0), (95_442, 95_445), (0, 50_000)])
def test_recordings_joined_end_to_end_play_on_through_their_timestamps(tmp_path, starts):
    for number, start in enumerate(starts):
        ffmpeg(*BARS, *TONE, "-output_ts_offset", start, tmp_path / f"{number}.ts")
    (path := tmp_path / "both.ts").write_bytes(
        (tmp_path / "0.ts").read_bytes() + (tmp_path / "1.ts").read_bytes()
    )
    assert [time_s for time_s, _ in video_frames(path)] == pytest.approx(
        np.arange(60) / 10, abs=0.1
    )
    assert sum(block.lost_s for block in audio_blocks(path)) == 0


@pytest.mark.parametrize(
    ("name", "options", "pixel_aspect"),
    [
        ("half.mp4", "-vf scale=320:360,setsar=2", None),
        ("half.mkv", "-vf scale=320:360,setsar=1 -aspect 16:9", None),
        ("half.h264", "-vf scale=320:360,setsar=2", None),
        ("field.mp4", "-vf scale=640:180,setsar=1/2", None),
        ("untagged.mp4", "-vf scale=320:360,setsar=1", 2),
        ("10bit.mp4", "-pix_fmt yuv420p10le", None),
        ("hlg.mp4", "-pix_fmt yuv420p10le -color_trc arib-std-b67 -color_primaries bt2020", None),
        ("16bit.mkv", "-c:v ffv1 -pix_fmt gbrp16le", None),
        ("interlaced.mp4", "-flags +ildct+ilme -pix_fmt yuv420p", None),
    ],
)
def test_a_video_looks_the_same_however_its_pixels_are_stored(
    tmp_path, name, options, pixel_aspect
):
    write_image(tmp_path / "a.bmp", IMAGE)
    ffmpeg("-i", tmp_path / "a.bmp", *options.split(), tmp_path / name)
    ((_, frame),) = video_frames(tmp_path / name, pixel_aspect)
    assert shown_size(frame) == (640, 360)
    assert np.abs(to_bgr(frame).astype(int) - IMAGE).mean() < 6
    assert to_bgr(frame, 320).shape == (180, 320, 3)


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize(("cos", "sin"), [(1, 0), (0, 1), (-1, 0), (0, -1)])
def test_a_phones_video_is_turned_and_mirrored_as_ffmpeg_shows_it(tmp_path, cos, sin, mirror):
    ffmpeg(*BARS, "-frames:v", 1, path := tmp_path / "a.mp4")
    content = bytearray(path.read_bytes())
    matrix = np.array([cos, sin, 0, -sin * mirror, cos * mirror]) << 16
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, *matrix)
    path.write_bytes(content)
    ffmpeg("-i", path, shown := tmp_path / "shown.bmp")
    ((_, frame),) = video_frames(path)
    assert np.abs(to_bgr(frame).astype(int) - read_image(shown)).mean() < 6


def test_a_usb_camera_is_asked_for_mjpeg_first_and_a_full_bus_is_named(monkeypatch):
    asked = []

    def camera_without_mjpeg(device, format, options=None):
        asked.append(options)
        av.error.err_check(-errno.EINVAL if options else -errno.ENOSPC)

    monkeypatch.setattr(av, "open", camera_without_mjpeg)
    with pytest.raises(InputError, match="USB bus"), open_media("/dev/video0"):
        pass
    assert asked == [{"input_format": "mjpeg"}, None]
