"""A schedule goes on through trouble, and tells of it."""

import json
import time

from builders import cli, command, ground, scene, with_lava
from volcano import passes

import imgret
from imgret.flows import notices
from imgret.flows.proxies import tidy_proxies
from imgret.options.config import parse_config

CONFIG = """
archive = "a"
[ingest]
sources = "in"
features = "classic"
workers = 0
[[watch]]
name = "lava"
like = "example.tif"
notify = "alerts.jsonl"
[[query]]
like = "example.tif"
[schedule]
interval = "1h"
notify = "notices.jsonl"
"""


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_deleted_example_and_a_socks_proxy_stop_no_ingest_and_no_watch(tmp_path):
    (tmp_path / "c.toml").write_text(CONFIG)
    example = scene(tmp_path / "example.tif", with_lava(ground(0, 64, 64)))
    passes(tmp_path / "in", {"2024-01-01": 0})
    assert command("run", tmp_path / "c.toml").returncode == 0

    example.unlink()
    passes(tmp_path / "in", {"2024-01-06": 5})
    done = command("run", tmp_path / "c.toml", env={"ALL_PROXY": "socks://127.0.0.1:9"})
    assert done.returncode == 1 and "example.tif" in done.stderr
    assert [alert["date"] for alert in lines_of(tmp_path / "alerts.jsonl")] == ["2024-01-06"]
    assert "example.tif" in lines_of(tmp_path / "notices.jsonl")[0]["problems"]["run"]
    assert "A run failed" in cli("status", "--archive", tmp_path / "a", status=1).stdout


def test_trouble_is_told_daily_and_its_end_once(tmp_path, monkeypatch):
    imgret.ingest(passes(tmp_path / "in", {"2024-01-01": 0}), tmp_path / "a", features="classic")
    schedule = {"interval": "1h", "notify": "notices.jsonl", "max_age": "2d"}
    config = parse_config(
        {"archive": "a", "ingest": {"sources": "in"}, "schedule": schedule}, tmp_path
    )
    start = time.time()
    for hours, failure in [
        (0, "No disk."),
        (1, "No disk."),
        (25, "No disk."),
        (26, None),
        (27, None),
        (49, None),
    ]:
        monkeypatch.setattr(time, "time", lambda hours=hours: start + 3600 * hours)
        notices.notify_of_trouble(config, failure)
    told = [[*notice["problems"]] for notice in lines_of(tmp_path / "notices.jsonl")]
    assert told == [["run"], ["run"], [], ["stale"]]


def test_proxy_settings_that_would_stop_prefect_are_put_right(monkeypatch):
    settings = {"ALL_PROXY": "socks://h:1", "http_proxy": "socks4://h:1", "NO_PROXY": "a,fd00::/8"}
    monkeypatch.setattr("os.environ", settings)
    tidy_proxies()
    assert settings == {"ALL_PROXY": "socks5://h:1", "NO_PROXY": "a"}
