import pytest
from evaluation_fixtures import DAYS, evaluate
from evaluation_fixtures import series_fixture as series_fixture

import imgret


def test_assessors(series, tmp_path):
    votes = {"ana": "1110", "ben": "1100", "cy": "1101"}
    rows = [
        f"{day},eruption,{vote},{name}"
        for name, own in votes.items()
        for day, vote in zip(DAYS, own, strict=True)
    ]
    (tmp_path / "l.csv").write_text("\n".join(["scene,label,grade,assessor", *rows]))
    result = evaluate(series, tmp_path / "l.csv")
    study = result.studies["assessors"]
    assert len(result.queries) == 2
    assert study["agreement"][0] == {"assessors": ["ana", "ben"], "items": 4, "kappa": 0.5}
    assert study["ceiling"]["ana"] == pytest.approx({"set_P": 2 / 3, "set_recall": 1, "set_F": 0.8})
    assert study["scores"]["ana"] == evaluate(series, tmp_path / "l.csv", assessor="Ana").mean
    assert study["scores"]["cy"]["map"] < study["scores"]["ana"]["map"] == 1


def test_a_threshold_is_chosen_and_scored_on_different_sites(sample):
    split = evaluate(sample, dev=0.5).studies["split"]
    test = split["test"]
    assert len(split["development_groups"]) == 2
    assert test["tp"] + test["fp"] + test["fn"] + test["tn"] == pytest.approx(14)


def test_feedback_is_scored_on_the_rest(series, tmp_path):
    (tmp_path / "l.csv").write_text("scene\n" + "\n".join(DAYS[:3]))
    rounds = imgret.evaluate(series, tmp_path / "l.csv", feedback=1, rounds=2).studies["feedback"]
    # One relevant scene is left after the first round, and none after the second.
    assert [(entry["judged"], entry["with_feedback"]) for entry in rounds] == [
        (1, {"map": 1, "P_10": pytest.approx(0.1)})
    ]
