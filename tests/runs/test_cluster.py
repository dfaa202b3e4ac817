import psutil
import pytest

import dro
from dro.runs.submission import submit
from tests.helpers import completed, until
from tests.runs.storm import SWEEP

distributed = pytest.importorskip("distributed")


def test_a_cluster_gives_the_local_figures_though_a_worker_is_killed():
    sweep = SWEEP.changed(training={"seeds": 6, "device": "cpu"})
    local = dro.run(sweep)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        run = submit(sweep, scheduler=cluster.scheduler_address)
        until(run.finished_stacks)
        busy = until(lambda: [worker for worker in cluster.scheduler.workers.values() if worker.processing])[0]
        psutil.Process(busy.pid).kill()
        summary = completed(run).summary
        tasks = {name: prefix.states["forgotten"] for name, prefix in cluster.scheduler.task_prefixes.items()}
    assert "Dask" in run.plan.device_name and tasks["loads"] <= 1 < len(run.plan.stacks)
    for ours, theirs in zip(local["results"], summary["results"], strict=True):
        assert theirs["overall"] == pytest.approx(ours["overall"], abs=0.005)
