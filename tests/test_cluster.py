"""A user's own Prefect server, with a notification block and a Dask cluster of separate processes."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler

import pytest
import requests
from builders import ROOT, SAMPLE, archive_of, command, ground, scene, wait_for, with_lava

import imgret
import imgret.flows  # turns Prefect's telemetry off for the servers started here


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def start(stack, env, *arguments):
    process = subprocess.Popen(
        [sys.executable, "-m", *map(str, arguments)],
        env=os.environ | env,
        stdin=subprocess.DEVNULL,
        cwd=env["PREFECT_HOME"],
    )
    stack.callback(process.wait)
    stack.callback(process.kill)
    return process


@pytest.fixture(scope="module")
def prefect(tmp_path_factory):
    port = free_port()
    env = {
        "PREFECT_HOME": str(tmp_path_factory.mktemp("prefect")),
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
        "PYTHONPATH": str(ROOT / "tests"),
    }

    def healthy():
        with suppress(OSError):
            return requests.get(f"{env['PREFECT_API_URL']}/health").ok

    with ExitStack() as stack:
        start(
            stack,
            env,
            "prefect",
            "server",
            "start",
            "--host",
            "127.0.0.1",
            "--port",
            port,
            "--no-ui",
            "--analytics-off",
        )
        wait_for(healthy, 120)
        yield env


def test_the_summary_is_an_artifact_and_an_alert_reaches_a_block(prefect, copy, tmp_path, http_server):
    received = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    block = f"CustomWebhookNotificationBlock(name='x', url='{http_server(Hook)}', json_data={{'text': '{{{{body}}}}'}})"
    subprocess.run(
        [sys.executable, "-c", f"from prefect.blocks.notifications import *; {block}.save('pager')"],
        env=os.environ | prefect,
        check=True,
    )
    imgret.Archive.open(copy).add_watch("lava", SAMPLE / "simulated_flow.tif", notify="block:custom-webhook/pager")
    scene(tmp_path / "hot.tif", with_lava(ground()))
    (tmp_path / "c.toml").write_text(
        f'archive = "{copy}"\n[ingest]\nsources = "hot.tif"\n[evaluate]\nannotations = "{SAMPLE / "annotations.csv"}"'
    )
    done = command("run", tmp_path / "c.toml", env=prefect)
    assert done.returncode == 0 and len(received) == 1 and "hot.tif" in received[0]["text"], done.stderr
    (artifact,) = requests.post(f"{prefect['PREFECT_API_URL']}/artifacts/filter", json={}).json()
    assert artifact["key"] == "imgret-evaluation" and "| hot-pixel count |" in artifact["data"]


def test_a_server_that_is_down_is_named(tmp_path):
    (tmp_path / "c.toml").write_text('archive = "a"\n[ingest]\nsources = "in"')
    env = {
        "PREFECT_API_URL": f"http://127.0.0.1:{free_port()}/api",
        "PREFECT_HOME": str(tmp_path),
        "PREFECT_CLIENT_MAX_RETRIES": "0",
    }
    done = command("run", tmp_path / "c.toml", env=env)
    assert done.returncode == 2 and "unset PREFECT_API_URL" in done.stderr


def means_or_death(tiles, roles):
    """The first worker to meet lava is killed in the middle of its batch."""
    if tiles.max() > 0.79 and (token := os.environ.get("DEATH_TOKEN")):
        with suppress(FileNotFoundError):
            os.remove(token)
            os.kill(os.getpid(), 9)
    return tiles.mean((2, 3))


def test_dask_finishes_when_a_worker_is_killed(prefect, tmp_path):
    for seed in range(8):
        scene(tmp_path / f"in/{seed}.tif", with_lava(ground(seed, 640, 640) / 2, height=seed == 4))
    (tmp_path / "token").touch()
    port, features = free_port(), "test_cluster:means_or_death"
    with ExitStack() as stack:
        local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        start(stack, prefect, "distributed.cli.dask_scheduler", "--port", port, *local)
        doomed = prefect | {"DEATH_TOKEN": str(tmp_path / "token")}
        workers = [
            start(
                stack,
                doomed,
                "distributed.cli.dask_worker",
                f"tcp://127.0.0.1:{port}",
                "--nthreads",
                1,
                "--no-nanny",
                *local,
            )
            for _ in range(2)
        ]
        (tmp_path / "c.toml").write_text(
            f'archive = "a"\n[ingest]\nsources = "in"\nfeatures = "{features}"\ndask = "tcp://127.0.0.1:{port}"'
        )
        done = command("run", tmp_path / "c.toml", env=prefect, timeout=240)
        assert done.returncode == 0, done.stderr
        assert [worker.poll() for worker in workers].count(-9) == 1
    alone = archive_of(tmp_path / "in", tmp_path / "b", features=features).snapshot()
    shared = imgret.Archive.open(tmp_path / "a").snapshot()
    assert shared.descriptors(shared.live_rows()).tobytes() == alone.descriptors(alone.live_rows()).tobytes()
