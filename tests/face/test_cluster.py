"""Batches on a Dask cluster of this machine, which listens on loopback only."""

import socket
import sys
from pathlib import Path

import dask
import pytest
from distributed import LocalCluster

import minspill
from tests.face.running import run
from tests.face.test_processes import die_on_cliques, timeless

LOOPBACK = "127.0.0.1"


@pytest.fixture(scope="module")
def address():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host=LOOPBACK,
            protocol="tcp://",
            dashboard_address=None,
        ) as cluster,
    ):
        assert cluster.scheduler.http_server.address == LOOPBACK
        yield cluster.scheduler_address


def test_a_cluster_gives_the_answers_of_one_process(address):
    Path("bad.col").write_text("p edge 2 1\ne 1 9\n")
    arguments = ("compare", "bad.col", "program.spill", "clique.col", "--registers=2", "--json")
    here, there = run(*arguments), run(*arguments, "--cluster", address, "--resume", "run.jsonl")
    assert (there.code, len(there.results)) == (2, 3)
    assert timeless(here.out) == timeless(there.out)
    assert "3 of 3 results were resumed" in run(*arguments, "--resume", "run.jsonl").err


def test_an_interruption_reaches_the_workers(address):
    heard = []
    control = minspill.Control(
        cluster=address, progress=heard.append, interrupted=lambda: "1/2 done" in "".join(heard)
    )
    report = minspill.solve(
        ["hard.col", "clique.col"], registers=12, time_limit=600, control=control
    )
    assert report.interrupted
    assert [result.status for result in report] == ["feasible", "optimal"]
    assert report["hard"].seconds < 600


def test_a_crashed_worker_does_not_stop_the_rest(address):
    report = minspill.compare(
        ["clique.col", "pentagon.col", "program.spill"],
        registers=2,
        allocators={"fatal": die_on_cliques},
        control=minspill.Control(cluster=address, keep_going=True),
    )
    assert [result.name for result in report] == ["pentagon", "tight", "calm"]
    assert [(each.name, each.internal) for each in report.failures] == [("clique", True)]


def test_an_absent_scheduler_is_a_usage_error():
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind((LOOPBACK, 0))
        address = f"tcp://{LOOPBACK}:{deaf.getsockname()[1]}"
        done = run("solve", "program.spill", "--cluster", address)
    assert done.code == 2 and f"--cluster: error: no Dask scheduler at {address}" in done.err


def test_a_missing_dask_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "minspill.batch.cluster", raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)
    done = run("solve", "program.spill", "--cluster", "unused")
    assert done.code == 2 and '".[cluster]"' in done.err
