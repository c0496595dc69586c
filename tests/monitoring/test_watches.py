import json
from http.server import BaseHTTPRequestHandler

import pytest
from builders import SAMPLE, at, cli, cli_json, ground, ingest, scene, with_lava
from PIL import Image

import imgret
from imgret.errors import InputError
from imgret.monitoring import sending

EXAMPLE = SAMPLE / "simulated_flow.tif"


def test_lava_raises_one_alert_and_cold_ground_none(copy, tmp_path):
    log = tmp_path / "alerts.jsonl"
    cli(
        "watch",
        "add",
        "lava",
        "--archive",
        copy,
        "--like",
        EXAMPLE,
        "--bbox",
        "14,37,15.5,38",
        "--notify",
        log,
    )
    scene(tmp_path / "in/cold.tif")
    scene(tmp_path / "in/elsewhere.tif", with_lava(ground(1)), transform=at(east=200_000))
    scene(tmp_path / "in/hot.tif", with_lava(ground(2), 60, 20, 8, 80))
    assert [ingest(tmp_path / "in", copy).alerts for _ in range(2)] == [1, 0]
    (alert,) = map(json.loads, log.read_text().splitlines())
    assert (alert["scene"], alert["tiles"]) == ("hot.tif", 4) and Image.open(
        alert["picture"]
    ).width == 512
    assert [found["id"] for found in cli_json("watch", "alerts", "--archive", copy)["alerts"]] == [
        alert["id"]
    ]
    assert cli_json("watch", "list", "--archive", copy)["watches"][0]["name"] == "lava"
    cli("watch", "remove", "lava", "--archive", copy)
    assert not ingest(scene(tmp_path / "later.tif", with_lava(ground(3))), copy).alerts


def test_a_dead_webhook_loses_no_alert(copy, tmp_path, http_server):
    received, answers = [], [500, 302, 200]

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(
                (
                    self.headers["Idempotency-Key"],
                    json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
                )
            )
            self.send_response(answers.pop(0))
            self.end_headers()

    imgret.Archive.open(copy).add_watch("lava", EXAMPLE, notify=f"{http_server(Hook)}/secret-token")
    path = scene(tmp_path / "hot.tif", with_lava(ground()))
    problems = [ingest(path, copy).undelivered for _ in range(4)]
    assert [len(problem) for problem in problems] == [
        1,
        1,
        0,
        0,
    ] and "secret-token" not in problems[0][0]
    assert (
        len(received) == 3
        and {key for key, _ in received} == {received[0][1]["id"]}
        and received[0][1]["picture_png"]
    )


@pytest.mark.parametrize("moment", ["before testing", "after writing"])
def test_a_crash_neither_loses_nor_repeats_an_alert(copy, tmp_path, monkeypatch, moment):
    log, append = tmp_path / "alerts.jsonl", sending._append
    imgret.Archive.open(copy).add_watch("lava", EXAMPLE, notify=log)
    path = scene(tmp_path / "hot.tif", with_lava(ground()))

    def crash(*arguments):
        if moment == "after writing":
            append(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            "imgret.monitoring.sending._append"
            if moment == "after writing"
            else "imgret.monitoring.delivery.raise_alerts",
            crash,
        )
        ingest(path, copy)
    ingest(path, copy)
    assert len(log.read_text().splitlines()) == 1


def test_a_threshold_keeps_its_meaning_after_a_refit(copy, tmp_path, monkeypatch):
    monkeypatch.setattr("imgret.archive.writer.GRACE_SECONDS", 0)
    archive, newcomer = imgret.Archive.open(copy), scene(tmp_path / "new.tif", ground(1, 64, 64))
    example = archive.list(where="kind = quiet")[0]
    before = archive.query(newcomer, k=300, exact=True)
    distance = next(hit.distance for hit in before if hit.tile == example.tile)
    archive.add_watch("just in", example, within=distance + 0.002, where="scene = new.tif")
    archive.add_watch("just out", example, within=distance - 0.002, where="scene = new.tif")
    ingest(scene(tmp_path / "big.tif", ground(2, 1500, 1500)), copy)
    assert archive.info()["metric_version"] != before.metric_version
    ingest(newcomer, copy)
    assert [(alert["watch"], alert["metric_version"]) for alert in archive.alerts()] == [
        ("just in", before.metric_version)
    ]


def test_a_threshold_from_annotations_and_the_backlog(copy):
    options = ("--annotations", SAMPLE / "annotations.csv", "--label", "eruption", "--backlog")
    assert (
        "annotations"
        in cli_json("watch", "add", "lava", "--archive", copy, "--like", EXAMPLE, *options)[
            "threshold_from"
        ]
    )
    ingest([], copy)
    labels = [alert["attributes"]["label"] for alert in imgret.Archive.open(copy).alerts()]
    assert labels.count("eruption") == 12 and len(labels) <= 14


@pytest.mark.parametrize(
    "options",
    [
        {"name": "../x"},
        {"notify": "notes.txt"},
        {"where": "volcano = Etna"},
        {"where": "site = elm"},
        {"within": -1},
    ],
)
def test_a_bad_watch_is_refused_when_it_is_made(copy, options):
    with pytest.raises(InputError):
        imgret.Archive.open(copy).add_watch(**{"name": "lava", "like": EXAMPLE} | options)
