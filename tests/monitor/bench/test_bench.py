import re

import pytest

from pig_vision.detector import SHIPPED_MODEL
from support.tools import cli


@pytest.mark.long
def test_the_table_has_a_row_for_each_peer_and_for_a_running_barn(domain):
    options = ["--peer", SHIPPED_MODEL, "--cameras", 2, "--seconds", 5]
    table = cli("bench", "posture", "scale", *options).stdout
    assert re.search(r"posture.onnx, at 480x288 \| [\d.]+ ms: ours is [\d.]+ times", table)
    assert "| Cameras: 2; microphones: 2 | 100.0% of frames, 100.0% of sound" in table
