"""Real commands on real Prefect servers. Each starts its own, so these are the slow tests."""

import json
import os
import re
import signal
import subprocess
import uuid
from contextlib import contextmanager

import psutil
import pytest
import requests
from builders import IMGRET, SAMPLE, command, ground, marked_processes, scene, wait_for, with_lava

import imgret

CLASSIC = 'archive = "a"\n[ingest]\nsources = "in"\nfeatures = "classic"\n'
WATCH = f"""[[watch]]
name = "lava"
like = "{SAMPLE / "simulated_flow.tif"}"
notify = "alerts.jsonl"
"""


@pytest.fixture
def marked(tmp_path):
    """An environment whose processes and temporary files must be gone when the test ends."""
    mark = uuid.uuid4().hex
    (tmp_path / "tmp").mkdir()
    yield {"IMGRET_TEST_MARK": mark, "TMPDIR": str(tmp_path / "tmp")}
    try:
        wait_for(lambda: not marked_processes(mark), 15)
        assert not list((tmp_path / "tmp").glob("imgret-*"))
    finally:
        for process in marked_processes(mark):
            process.kill()


def test_the_demo_goes_on_without_a_network(tmp_path, marked):
    offline = {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "hub"),
        "IMGRET_CACHE": str(tmp_path / "cache"),
    }
    done = command("demo", "--out", tmp_path / "out", "--json", env=marked | offline)
    assert (
        done.returncode == 0 and "--features classic" in done.stderr and "simulated" in done.stderr
    )
    result = json.loads(done.stdout)
    assert (
        result["queries"][0]["hits"][0]["kind"] == "flow"
        and result["evaluation"]["mean"]["map"] > 0.8
    )
    assert "simulated" in (tmp_path / "out/report.html").read_text()
    assert "simulated" in (tmp_path / "out/bulletin.html").read_text()


def test_a_run_with_eight_workers_a_bad_file_and_a_gate(tmp_path, marked):
    for seed in range(50):
        scene(tmp_path / f"in/{'ab'[seed % 2]}/{seed}.tif", ground(seed, 32, 32))
    (tmp_path / "in/bad.tif").write_text("no")
    steps = 'workers = 8\n[query]\nlike = "in/b/7.tif"\noutput = "hits.csv"\n'
    steps += '[evaluate]\nannotations = "folders"\nfail_under = 0.99'
    (tmp_path / "c.toml").write_text(CLASSIC + steps)
    done = command("run", tmp_path / "c.toml", env=marked)
    assert (
        done.returncode == 1
        and "Added 50 scenes" in done.stdout
        and ",7.tif," in (tmp_path / "hits.csv").read_text()
    )
    assert "bad.tif: it is not a raster" in done.stderr and "below the gate" in done.stderr


@contextmanager
def scheduled(config, env):
    log = config.with_suffix(".log")
    with log.open("w") as output:
        process = subprocess.Popen(
            [*IMGRET, "schedule", config], stdout=output, stderr=output, env=os.environ | env
        )
    try:
        wait_for(lambda: "Running every" in log.read_text() or process.poll() is not None, 120)
        yield process, log
    finally:
        process.kill()
        process.wait()
        print(log.read_text())


def flow_runs(schedule):
    """The processes that the schedule has started for its runs."""
    found = psutil.process_iter(["ppid", "cmdline"])
    return [
        p
        for p in found
        if p.info["ppid"] == schedule.pid
        and re.search(r"-m prefect|spawn_main", " ".join(p.info["cmdline"] or []))
    ]


def test_a_schedule_raises_one_alert_for_lava_and_outlives_a_killed_run(tmp_path, marked):
    scene(tmp_path / "in/first.tif")
    (tmp_path / "c.toml").write_text(f"{CLASSIC}workers = 1\n{WATCH}[schedule]\ninterval = 2")
    with scheduled(tmp_path / "c.toml", marked) as (process, log):
        (server,) = [
            p
            for p in psutil.process_iter(["ppid", "cmdline"])  # a run that has just ended has none
            if p.info["ppid"] == process.pid and "imgret.flows.server" in (p.info["cmdline"] or ())
        ]
        (listener,) = [c.laddr for c in server.net_connections() if c.status == "LISTEN"]
        api = f"http://127.0.0.1:{listener.port}/api/flow_runs/filter"
        assert listener.ip == "127.0.0.1" and requests.post(api, json={}).status_code == 401

        wait_for(lambda: flow_runs(process))[0].kill()
        scene(tmp_path / "cold.tif", seed=1).rename(tmp_path / "in/cold.tif")
        scene(tmp_path / "hot.tif", with_lava(ground(2), 10, 10, 40, 4)).rename(
            tmp_path / "in/hot.tif"
        )

        def ticks():
            # The interval is shorter than a run, so runs would overlap if they could.
            assert len(flow_runs(process)) <= 1
            return log.read_text().count("new scenes")

        start = ticks()
        wait_for(lambda: ticks() >= start + 2, 120)
        assert [
            json.loads(line)["scene"]
            for line in (tmp_path / "alerts.jsonl").read_text().splitlines()
        ] == ["hot.tif"]
        assert (
            imgret.Archive.open(tmp_path / "a").query(SAMPLE / "simulated_flow.tif")[0].scene
            == "hot.tif"
        )
        password = tuple(server.environ()["PREFECT_API_AUTH_STRING"].split(":"))
        assert "CANCELLED" in {
            run["state_type"] for run in requests.post(api, json={}, auth=password).json()
        }
        process.send_signal(signal.SIGTERM)
        process.wait(60)
    assert "Traceback" not in log.read_text()


def test_a_schedule_that_starts_empty_alerts_on_its_first_scene_and_can_be_killed(tmp_path, marked):
    (tmp_path / "in").mkdir()
    (tmp_path / "c.toml").write_text(f"{CLASSIC}workers = 1\n{WATCH}[schedule]\ninterval = 2")
    with scheduled(tmp_path / "c.toml", marked) as (process, _):
        scene(tmp_path / "hot.tif", with_lava(ground(2))).rename(tmp_path / "in/hot.tif")
        wait_for((tmp_path / "alerts.jsonl").exists, 120)
        wait_for(lambda: flow_runs(process))
