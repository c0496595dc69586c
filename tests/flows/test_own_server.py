"""A user's own Prefect server, with their flows, a notification block and a Dask cluster."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import textwrap
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler

import pytest
import requests
from builders import (
    ROOT,
    SAMPLE,
    archive_of,
    command,
    ground,
    scene,
    stac_item,
    wait_for,
    with_lava,
    write,
)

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


def recorded(prefect, kind, **body):
    answer = requests.post(f"{prefect['PREFECT_API_URL']}/{kind}/filter", json=body)
    answer.raise_for_status()
    return answer.json()


def artifacts(prefect):
    """The newest of each key."""
    found = recorded(prefect, "artifacts", sort="CREATED_DESC")
    return {artifact["key"]: artifact["data"] for artifact in reversed(found)}


def task_runs(prefect, flow_run, count):
    """By name. They reach the server as events, a moment after they have ended."""

    def completed():
        runs = recorded(prefect, "task_runs", flow_runs={"id": {"any_": [flow_run["id"]]}})
        done = {run["name"]: run for run in runs if run["state_type"] == "COMPLETED"}
        return len(done) >= count and done

    return wait_for(completed)


def last_run(prefect, flow):
    named = {"name": {"any_": [flow]}}
    return recorded(prefect, "flow_runs", flows=named, sort="START_TIME_DESC", limit=1)[0]


def python(prefect, script, folder):
    (folder / "script.py").write_text(textwrap.dedent(script))
    done = subprocess.run(
        [sys.executable, "script.py"],
        cwd=folder,
        env=os.environ | prefect,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_users_own_flow_shows_each_step_as_a_named_task(prefect, tmp_path):
    shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True)
    (tmp_path / "scenes/a|b.tif").write_text("not a raster")
    script = """
        from imgret.flows import evaluate_flow, ingest_flow, query_flow
        from prefect import flow

        @flow
        def mine():
            added = ingest_flow("scenes", "a", features="classic", workers=1)
            hits = query_flow("a", "simulated_flow.tif", k=3, where=["hot_pixels > 10"])
            scored = evaluate_flow("a", "annotations.csv", label="eruption")
            print(added.scenes, len(hits), len(scored.queries))

        mine()
    """
    assert python(prefect, script, tmp_path).split() == ["25", "3", "12"]

    ingest = last_run(prefect, "imgret-ingest")
    assert (ingest["parameters"]["sources"], ingest["parameters"]["workers"]) == ("scenes", 1)
    assert set(task_runs(prefect, ingest, 8)) == {
        "discover: scenes",
        "plan: 26 products",
        "read headers: a|b.tif and 25 more",
        "tile and extract: 198 tiles of simulated_alder_2024-03-01.tif and 21 more",
        "tile and extract: 27 tiles of simulated_elm_2024-04-06.tif and 2 more",
        "build the Annoy index: 25 scenes, 225 tiles",
        "commit: 25 scenes, 225 tiles",
        "alert: the watches of a",
    }
    assert "query: like simulated_flow.tif" in task_runs(
        prefect, last_run(prefect, "imgret-query"), 1
    )
    assert "evaluate: against annotations.csv" in task_runs(
        prefect, last_run(prefect, "imgret-evaluate"), 1
    )
    shown = artifacts(prefect)
    assert r"a\|b.tif | it is not a raster" in shown["imgret-failed-sources"]
    assert "| 1 | 225 |" in shown["imgret-index-recall"]
    assert shown["imgret-top-hits"].count(".tif | 2024-") == 3


def test_a_flow_takes_generators_and_hits(prefect, tmp_path):
    script = f"""
        from pathlib import Path
        from imgret.flows import ingest_flow, query_flow
        scenes = Path({str(SAMPLE)!r}, "scenes").glob("*elm*")
        added = ingest_flow(scenes, "a", features="classic", workers=0)
        (hit,) = query_flow("a", "simulated_elm_2024-04-22.tif", k=1)
        print(added.scenes, query_flow("a", iter([hit]))[0].tile)
    """
    scenes, tile = python(prefect, script, tmp_path).split()
    assert scenes == "5"
    assert f"query: like {tile}" in task_runs(prefect, last_run(prefect, "imgret-query"), 1)


def test_a_run_in_which_every_source_failed_is_failed(prefect, tmp_path):
    (tmp_path / "bad.tif").write_text("not a raster")
    (tmp_path / "c.toml").write_text('archive = "a"\n[ingest]\nsources = "bad.tif"\nworkers = 0')
    done = command("run", tmp_path / "c.toml", env=prefect)
    assert done.returncode == 2 and "bad.tif: it is not a raster" in done.stderr
    for flow in ("imgret-ingest", "imgret-pipeline"):
        assert last_run(prefect, flow)["state_type"] == "FAILED"


def test_tasks_are_retried_over_the_network(prefect, tmp_path, http_server):
    item = stac_item("x", {"red": "red.tif"}, band={"scale": 1e-4})
    files = {
        "/item.json": json.dumps(item).encode(),
        "/red.tif": write(tmp_path / "red.tif", (ground()[2] * 1e4).astype("uint16")).read_bytes(),
    }
    first_asked = {}

    class Flaky(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.partition("?")[0]
            # For longer than a step's own attempts take, and shorter than a task waits to retry.
            if time.monotonic() < first_asked.setdefault(path, time.monotonic()) + 1.5:
                return self.send_error(403)
            content = files[path]
            first, last = map(int, re.findall(r"\d+", self.headers.get("Range", "0-99999")))
            body = content[first : last + 1]
            span = f"bytes {first}-{first + len(body) - 1}/{len(content)}"
            self.send_response(206 if "Range" in self.headers else 200)
            self.send_header("Content-Range", span)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            return self.wfile.write(body)

    script = f"""
        from imgret.flows import ingest_flow
        url = "{http_server(Flaky)}/item.json?signature=secret"
        print(ingest_flow(url, "a", features="classic", workers=0).scenes)
    """
    assert python(prefect, script, tmp_path).strip() == "1"
    tasks = task_runs(prefect, last_run(prefect, "imgret-ingest"), 7)
    assert tasks["discover: item.json"]["run_count"] == 2
    assert tasks["read headers: item.json"]["run_count"] == 2
    assert not any("secret" in name for name in tasks)
    assert last_run(prefect, "imgret-ingest")["parameters"]["sources"].endswith("/item.json")


def test_a_flow_can_be_deployed_and_run_with_plain_parameters(prefect, tmp_path):
    scene(tmp_path / "in/s.tif")
    script = """
        import os, subprocess, sys
        from imgret.flows import ingest_flow
        from prefect.deployments import run_deployment

        given = {"sources": ["in"], "archive": "a", "features": "classic", "workers": 0}
        deployment = ingest_flow.to_deployment("nightly", parameters=given)
        run = run_deployment(deployment.apply(), parameters={"bbox": [14, 37, 16, 38]}, timeout=0)
        environment = os.environ | {"PREFECT__FLOW_RUN_ID": str(run.id)}
        subprocess.run([sys.executable, "-m", "prefect.engine"], env=environment, check=True)
    """
    python(prefect, script, tmp_path)
    assert imgret.Archive.open(tmp_path / "a").info()["scenes"] == 1
    (deployment,) = recorded(prefect, "deployments")
    tile_size = deployment["parameter_openapi_schema"]["properties"]["tile_size"]
    assert "side of a tile" in tile_size["description"]


def test_the_summary_is_an_artifact_and_an_alert_reaches_a_block(
    prefect, copy, tmp_path, http_server
):
    received = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    settings = {"name": "x", "url": http_server(Hook), "json_data": {"text": "{{body}}"}}
    block = f"CustomWebhookNotificationBlock(**{settings})"
    subprocess.run(
        [
            sys.executable,
            "-c",
            f"from prefect.blocks.notifications import *; {block}.save('pager')",
        ],
        env=os.environ | prefect,
        check=True,
    )
    imgret.Archive.open(copy).add_watch(
        "lava", SAMPLE / "simulated_flow.tif", notify="block:custom-webhook/pager"
    )
    scene(tmp_path / "hot.tif", with_lava(ground()))
    (tmp_path / "c.toml").write_text(
        f'archive = "{copy}"\n[ingest]\nsources = "hot.tif"\n'
        f'[evaluate]\nannotations = "{SAMPLE / "annotations.csv"}"'
    )
    done = command("run", tmp_path / "c.toml", env=prefect)
    assert done.returncode == 0 and len(received) == 1 and "hot.tif" in received[0]["text"], (
        done.stderr
    )
    assert "| hot-pixel count |" in artifacts(prefect)["imgret-evaluation"]


def test_a_server_that_is_down_is_named(tmp_path):
    (tmp_path / "c.toml").write_text('archive = "a"\n[ingest]\nsources = "in"')
    env = {
        "PREFECT_API_URL": f"http://127.0.0.1:{free_port()}/api",
        "PREFECT_HOME": str(tmp_path),
        "PREFECT_CLIENT_MAX_RETRIES": "0",
    }
    done = command("run", tmp_path / "c.toml", env=env)
    assert done.returncode == 2 and "unset PREFECT_API_URL" in done.stderr


def test_dask_finishes_when_a_worker_is_killed(prefect, tmp_path):
    for seed in range(8):
        scene(tmp_path / f"in/{seed}.tif", with_lava(ground(seed, 640, 640) / 2, height=seed == 4))
    (tmp_path / "token").touch()
    port, features = free_port(), "feature_plugins:means_or_death"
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
    assert (
        shared.descriptors(shared.live_rows()).tobytes()
        == alone.descriptors(alone.live_rows()).tobytes()
    )
