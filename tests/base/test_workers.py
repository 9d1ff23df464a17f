import signal
import subprocess
import sys
import time
from dataclasses import dataclass

import pytest

from clipset.base.workers import Pool
from clipset.errors import MediaError
from tests.jobs import Behaving
from tests.studio import NAME, contents

pytestmark = pytest.mark.processes


def test_a_crash_or_a_hang_costs_only_its_own_job(tmp_path):
    jobs = [
        Behaving(how, tmp_path) for how in ("work", "crash", "hang", "crash once", "refuse", "work")
    ]
    outcomes = dict(Pool(jobs=2, timeout=2).run("Testing", jobs))
    assert [outcomes[n] for n in (0, 3, 5)] == ["done"] * 3
    for position, words in ((1, "crashed"), (2, "did not end in 2 s"), (4, "unusable")):
        assert isinstance(outcomes[position], MediaError)
        assert words in str(outcomes[position])


@dataclass
class Cluster:
    address: str
    workers: list


@pytest.fixture
def cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=0, **options) as scheduler:
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            scheduler.scheduler_address,
            "--no-nanny",
        ]
        command += [
            "--nthreads",
            "1",
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        workers = [
            subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) for _ in range(2)
        ]
        try:
            with distributed.Client(scheduler) as client:
                client.wait_for_workers(2, timeout=60)
            yield Cluster(scheduler.scheduler_address, workers)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_that_loses_a_worker_gives_the_bytes_of_the_local_pool(studio, cluster):
    studio.video("a.mp4", 480, size=(320, 240))
    studio.source(window={"seconds": 2, "per_video": 24}).until("prepare")
    media = studio.prepared / "media"
    expected = contents(media)
    media.rename(studio.root / "first")
    run = studio.start("prepare", NAME, "--scheduler", cluster.address)
    while run.poll() is None and len(list(media.glob("c*"))) < 2:
        time.sleep(0.005)
    cluster.workers[0].send_signal(signal.SIGKILL)
    assert len(list(media.glob("c*"))) < 24
    assert run.wait(120) == 0, run.stderr.read()
    assert contents(media) == expected
    assert cluster.workers[1].poll() is None
