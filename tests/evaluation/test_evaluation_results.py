import json

import numpy as np
import pytest
from builders import (
    SAMPLE,
    archive_of,
    cli,
    cli_json,
    geojson,
    square,
)
from evaluation_fixtures import LABELS, evaluate, ranked_count

import imgret
from imgret.errors import InputError


def test_scores_are_those_of_real_queries(sample):
    result = evaluate(sample, hold_out="Site")
    assert len(result.queries) == 12
    assert [system["name"] for system in result.systems] == ["imgret", "hot-pixel count", "chance"]
    for query in result.queries:
        hits = sample.query(query["query"], k=25, group="scene", where=f"site != {query['group']}")
        ranks = [hit.rank for hit in hits if hit.attributes["label"] == "eruption"]
        assert query["map"] == pytest.approx(np.mean(np.arange(1, len(ranks) + 1) / ranks))
        assert ranked_count(query) == 20


def test_results_are_plain_dicts_and_lists(sample):
    result = evaluate(sample, dev=0.5, feedback=3)
    plain = json.loads(json.dumps(result.to_dict()))
    assert plain["mean"] == result.mean == result.system_results[0].mean
    assert plain["queries"] == result.queries
    assert plain["protocol"] == result.protocol
    assert {name: plain[name] for name in ("split", "feedback")} == result.studies


def test_trec_round_trip_and_comparison(sample, tmp_path):
    run = tmp_path / "ours.run"
    qrels = tmp_path / "ours.qrels"
    arguments = (
        "evaluate",
        "--archive",
        sample.folder,
        "--annotations",
        LABELS,
        "--label",
        "eruption",
    )
    ours = cli_json(
        *arguments, "--write-run", run, "--write-qrels", qrels, "-o", tmp_path / "q.csv"
    )["mean"]
    assert imgret.evaluate(run=run, qrels=qrels).mean == pytest.approx(ours)
    assert imgret.evaluate(sample, qrels).mean == pytest.approx(ours)
    other = archive_of(SAMPLE / "scenes", tmp_path / "other", tile_size=96)
    _, same, blind, coarse, *_ = evaluate(sample, compare=[run, "heat=0", other.folder]).systems
    assert same["difference"]["map"] == 0
    assert same["difference"]["p"] == 1
    assert blind["difference"]["map"] < -0.1
    assert coarse["mean"] == evaluate(other).mean


def test_trec_files(tmp_path):
    (tmp_path / "qrels").write_text("1 0 b 1\n1 0 a 0\n2 0 a 1\n")
    (tmp_path / "run").write_text("1 Q0 a 1 0.5 x\n1 Q0 b 2 0.5 x\n3 Q0 a 1 1 x\n")
    (tmp_path / "best").write_text("1 Q0 b 1 1 x\n2 Q0 a 1 1 x\n")
    arguments = ("evaluate", "--run", tmp_path / "run", "--qrels", tmp_path / "qrels")
    result = cli_json(
        *arguments, "--compare", tmp_path / "best", "--report", tmp_path / "report.html"
    )
    assert [query["map"] for query in result["queries"]] == [1, 0]
    assert result["protocol"]["map_with_worst_ties"] == 0.25
    assert result["systems"][1]["difference"]["map"] == 0.5
    assert (
        "below the gate" in cli(*arguments, "--ties", "worst", "--fail-under", 0.3, status=1).stderr
    )
    (tmp_path / "run").write_text("1 Q0 a 1 high x\n")
    assert "line 1" in cli(*arguments, status=2).stderr


def test_an_input_is_never_overwritten(sample, tmp_path):
    (path := tmp_path / "l.csv").write_text(LABELS.read_text())
    with pytest.raises(InputError, match="also an input"):
        evaluate(sample, path, output=path)
    area = geojson(tmp_path / "p.geojson", [(square(-76, 37, -75, 38), {})])
    assert (
        "also an input"
        in cli(
            "query", "--archive", sample.folder, "--like", f"{area}@2024", "-o", area, status=2
        ).stderr
    )
