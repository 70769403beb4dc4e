"""A node whose wall clock steps, as when NTP sets a box that has no battery."""

import time
from pathlib import Path

import pytest

from pig_core.ros.qos import LATCHED
from pig_msgs.msg import BarnStatus
from support.samples import barn_settings
from support.tools import wait_for

DAY_S = 86_400


@pytest.fixture
def statuses(graph):
    graph.configure(barn_settings(cameras={}))
    return graph.collect(BarnStatus, "/barn/status", LATCHED)


@pytest.fixture
def step_clock(graph, statuses, tmp_path):
    """Starts the aggregator, and returns a function that sets how far its clock is off."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if library is None:
        pytest.skip("libfaketime is not installed")
    (clock := tmp_path / "clock").write_text("+0")
    faked = [
        f"LD_PRELOAD={library}",
        f"FAKETIME_TIMESTAMP_FILE={clock}",
        "FAKETIME_NO_CACHE=1",
        "FAKETIME_DONT_FAKE_MONOTONIC=1",
        "FAKETIME_FORCE_MONOTONIC_FIX=0",
    ]
    graph.start("aggregator", prefix=["env", *faked])

    def step(offset_s):
        (tmp_path / "next").write_text(f"{offset_s:+d}")
        (tmp_path / "next").replace(clock)
        statuses.clear()
        wait_for(
            lambda: (
                sum(abs(one.header.stamp.sec - time.time() - offset_s) < 100 for one in statuses)
                >= 3
            )
        )

    return step


def test_a_stepping_wall_clock_stops_no_timer(graph, step_clock):
    for offset_s in (0, DAY_S, -DAY_S):
        step_clock(offset_s)
    assert graph.stored().alerts == []


def test_a_node_killed_after_the_clock_stepped_back_hears_again(graph, statuses, step_clock):
    def hears():
        graph.listened(duration_s=0.05)
        return statuses and statuses[-1].sensors[0].working

    wait_for(hears)
    step_clock(DAY_S)
    step_clock(0)
    graph.kill("aggregator")
    graph.start("aggregator")
    wait_for(lambda: graph.log("aggregator").count("statistics go to") == 2)
    statuses.clear()
    wait_for(hears, 30)
