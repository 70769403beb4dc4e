import random
import re
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from pig_monitor.store.database import reading
from pig_msgs.msg import BarnStatus
from support.samples import barn_settings
from support.tools import free_port, need_namespaces, wait_for
from support.webhook import webhook


@pytest.mark.parametrize("kills", [3, pytest.param(50, marks=pytest.mark.long)])
def test_kill_9_loses_at_most_five_seconds_and_no_alert(graph, kills):
    graph.configure(barn_settings(cameras={}, alerts={"sensor_down_after_s": 3600}))
    rng, alerts, statuses = (
        random.Random(0),
        graph.open_alerts(),
        graph.collect(BarnStatus, "/barn/status"),
    )
    announced, stored_before, locks = set(), 0, []
    for _ in range(kills):
        statuses.clear()
        graph.start("aggregator")
        wait_for(lambda: len(statuses) >= 3)
        graph.screams()
        sent_at, end = [], time.monotonic() + rng.uniform(1, 9)
        while time.monotonic() < end:
            graph.listened(duration_s=0.125)
            sent_at.append(time.monotonic())
            time.sleep(0.125)
        mapped = psutil.Process(graph.processes["aggregator"].pid).open_files()
        locks += [Path(one.path) for one in mapped if re.search(r"_[0-9a-f]{16}_el$", one.path)]
        graph.kill("aggregator")
        announced |= {alert.id for alert in alerts().values()}
        with reading(graph.data_dir) as store:
            store.check()
            stored = round(8 * sum(row.listened_s for row in store.sound_minutes()))
            assert announced <= {alert.id for alert in store.alerts()}
        assert (
            sum(when < sent_at[-1] - 5 for when in sent_at)
            <= stored - stored_before
            <= len(sent_at)
        )
        stored_before = stored
    assert len(announced) == 1
    assert not locks[0].exists()  # a later start has freed the first one's shared memory


@pytest.mark.parametrize(
    ("harm", "mend"),
    [
        ("mount -o remount,ro {0}", "mount -o remount,rw {0}"),
        ("cat /dev/zero >{0}/filler || true", "rm {0}/filler"),
    ],
    ids=["read-only", "full"],
)
def test_a_failing_disk_is_one_alert_while_the_rest_goes_on_and_nothing_is_lost(graph, harm, mend):
    need_namespaces()
    graph.data_dir.mkdir()
    port = free_port()
    graph.configure(
        barn_settings(
            cameras={},
            notify={"urls": [f"json://127.0.0.1:{port}"]},
            alerts={"sensor_down_after_s": 3600},
        )
    )
    disk = graph.spawn(
        "disk",
        "unshare",
        "-rm",
        "sh",
        "-c",
        (
            f"mount -t tmpfs -o size=2m none {graph.data_dir} && {harm.format(graph.data_dir)}; "
            "exec sleep 600"
        ),
    )
    wait_for(lambda: Path(f"/proc/{disk.pid}/comm").read_text() == "sleep\n")
    inside, alerts = (
        ["nsenter", "-t", str(disk.pid), "-U", "-m", "--preserve-credentials"],
        graph.open_alerts(),
    )
    with webhook(port) as told:
        graph.start("aggregator", prefix=inside)
        graph.listened()
        graph.screams()
        wait_for(lambda: len(told) == 2)
        wait_for(lambda: set(alerts()) == {"store_failing", "scream_burst"})
        assert graph.log("aggregator").count("cannot be saved") == 1
        subprocess.run([*inside, "sh", "-c", mend.format(graph.data_dir)], check=True)
        wait_for(lambda: set(alerts()) == {"scream_burst"})
    table = subprocess.check_output(
        [*inside, "pig-monitor", "export", "sounds", "--data-dir", graph.data_dir], text=True
    )
    assert sum(float(line.split(",")[2]) for line in table.splitlines()[1:]) == pytest.approx(
        1, abs=0.11
    )
