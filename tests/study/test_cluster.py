"""A real scheduler and two worker processes, on loopback."""

import subprocess
import sys
from contextlib import ExitStack

import pytest

from graftwork.study import run_study

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    file = tmp_path / "scheduler.json"
    common = ["--host", "127.0.0.1", "--scheduler-file", file, "--no-dashboard"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
    with ExitStack() as stack:
        processes = []
        for command in commands:
            arguments = [sys.executable, "-m", "dask", *command, *common]
            processes.append(stack.enter_context(subprocess.Popen(arguments, cwd=tmp_path)))
            stack.callback(processes[-1].kill)
        with distributed.Client(scheduler_file=str(file), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, processes[1:]


def test_results_equal_local_ones_also_when_a_worker_is_killed(
    cluster, make_study, assert_same, tmp_path
):
    client, workers = cluster
    study, address = make_study(runs=25), client.scheduler.address
    local = run_study(study, tmp_path / "local", jobs=1)
    assert_same(run_study(study, tmp_path / "whole", scheduler=address), local)
    fetched = client.run(
        lambda dask_worker: [
            key for log in dask_worker.transfer_incoming_log for key in log["keys"]
        ]
    )
    assert all(len(keys) == len(set(keys)) <= 2 for keys in fetched.values())

    def kill_one(done, total):
        if done == 5:
            workers[0].kill()

    assert_same(run_study(study, tmp_path / "cut", scheduler=address, progress=kill_one), local)
    assert len(client.nthreads()) == 1
