import csv
import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgret.errors import InputError
from imgret.io.tables import read_rows, write_csv


@pytest.mark.parametrize(
    "content",
    [
        "scene,label,lon\né.tif,a b,1.5\n".encode(),
        "\ufeffScene;LABEL;Lon\r\né.tif;a b;1,5\r\n;;\r\n".encode(),
        "My labels, 2024\n\nscene\tlabel\tlon\n é.tif \ta b\t1.5\n".encode("utf-16"),
        'sep=;\n"file";"label";"lon";\n\n"é.tif";"a b";"1.5";\n'.encode("cp1252"),
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    (row,) = read_rows(tmp_path / "t.csv", ["scene"], {"file": "scene"})
    assert (row.cells["scene"], row.cells["label"], row.number("lon")) == ("é.tif", "a b", 1.5)


def test_one_clear_date_settles_a_files_order(tmp_path):
    (tmp_path / "t.csv").write_text("scene,date\na,03/04/2017\nb,16/03/2017\n")
    assert read_rows(tmp_path / "t.csv", ["scene"], {})[0].day("date") == datetime.date(2017, 4, 3)
    (tmp_path / "t.csv").write_text("scene,date\na,03/04/2017\n")
    with pytest.raises(InputError, match=r"line 2.*ambiguous"):
        read_rows(tmp_path / "t.csv", ["scene"], {})[0].day("date")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1,2\n", "no header"),
        ('scene,b\n"x,2\ny,3\n', "quotes"),
        ("scene,b\nx,2,3\n", "more cells"),
        ("scene,Scene\n", "two columns"),
    ],
)
def test_broken_tables_name_their_cause(tmp_path, content, cause):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_rows(tmp_path / "t.csv", ["scene"], {})


@given(st.text('=+-@,;"ab 1', min_size=1).filter(lambda text: text == text.strip()))
def test_text_stays_text_in_a_spreadsheet_and_reads_back(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "safe.csv"
    write_csv(path, [{"scene": text, "lon": -1.5}])
    cells = list(csv.reader(path.read_text().splitlines()))[1]
    assert cells[0][0] not in "=+-@" and cells[1] == "-1.5"
    assert read_rows(path, ["scene"], {})[0].cells["scene"] == text
