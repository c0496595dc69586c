"""Boxes as annotations, and matches scored against them."""

import pytest
from builders import archive_of
from things import FIELDS

import imgret
from imgret.errors import InputError

HALVES = {"cross": 22, "ring": 22}


def boxes(path, header="scene,label,col,row,width,height", skipped=()):
    lines = [header]
    for name, things in FIELDS.items():
        for kind, col, row, _ in things:
            if kind in HALVES and (name, kind) not in skipped:
                far = (44, 44) if "width" in header else (col + 22, row + 22)
                lines.append(",".join(map(str, (name, kind, col - 22, row - 22, *far))))
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize(
    "header", ["scene,label,col,row,width,height", "Filename,Class,x_min,y_min,x_max,y_max"]
)
def test_boxes_are_scored_as_matches_beside_whole_tiles(fields, tmp_path, header):
    result = imgret.evaluate(fields, boxes(tmp_path / "b.csv", header), report=tmp_path / "r.html")
    assert (result.protocol["level"], len(result.queries), result.mean["map"]) == ("match", 6, 1)
    assert result.systems[1]["name"] == "whole tiles"
    assert "its middle lies in an annotated object" in (tmp_path / "r.html").read_text()


def test_a_match_on_no_object_is_a_false_alarm(fields, tmp_path):
    table = boxes(tmp_path / "b.csv", skipped=[("b.tif", "cross")])
    (tmp_path / "q.csv").write_text('example\n"a.tif@48,42,44,44"\n')
    result = imgret.evaluate(
        fields, table, label="cross", queries=tmp_path / "q.csv", write_run=tmp_path / "run"
    )
    # The upright cross is nearer than the turned one, and is no longer annotated.
    assert (result.mean["P_1"], result.mean["map"]) == (0, 0.5)
    first, second, *_ = (tmp_path / "run").read_text().splitlines()
    assert "#" not in first.split()[2] and "#" in second.split()[2]


def test_without_cells_tiles_are_scored_and_that_is_said(fields, tmp_path, caplog):
    archive = archive_of(fields.folder.parent / "in", tmp_path / "a")
    assert imgret.evaluate(archive, boxes(tmp_path / "b.csv")).protocol["level"] == "object"
    assert "Whole tiles are scored, not matches" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("scene,col,row,width\na.tif,1,1,5", "line 2.*no width or no height"),
        ("scene,xmin,ymin,xmax,ymax\na.tif,9,9,3,3", "no width or no height"),
        ("scene,xmin,ymin,xmax\na.tif,1,1,5", "only some of"),
        ("scene,col,row,width,height\na.tif,,1,5,5", "only some of col, row"),
        ("scene\na.tif\nb.tif", "no box or polygon"),
    ],
)
def test_what_is_no_box_is_refused(fields, tmp_path, text, cause):
    (tmp_path / "b.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        imgret.evaluate(fields, tmp_path / "b.csv", level="match")
