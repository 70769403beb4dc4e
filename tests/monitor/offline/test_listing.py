import pytest

from pig_monitor.bench.inputs import camera_stream
from support.samples import room_wav
from support.tools import cli


@pytest.mark.parametrize("options", [[], ["--jsonl"]])
def test_two_workers_print_what_one_does_with_the_same_errors(tmp_path, options):
    camera_stream(tmp_path / "a.mp4", (320, 180), None, seconds=2)
    (tmp_path / "b.wav").write_bytes(room_wav(tmp_path / "c \udcf8.wav").read_bytes()[:200_000])
    (tmp_path / "d.mp4").write_text("no video")
    one, two = (cli("analyze", tmp_path, "--jobs", jobs, *options, code=1) for jobs in (1, 2))
    assert (one.stdout, one.stderr) == (two.stdout, two.stderr)
    assert "a.mp4" in one.stdout
    assert "d.mp4" not in one.stdout
    assert one.stderr.count("error: ") == 2
