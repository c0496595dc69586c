import csv
import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgret.errors import InputError
from imgret.io.areas import parse_area
from imgret.io.dates import date_in_name, parse_date, parse_period
from imgret.io.tables import read_rows, write_csv
from imgret.search.examples import parse_example

days = st.dates(datetime.date(1972, 1, 1), datetime.date(2060, 1, 1))


@given(
    days, st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%dT10:00:00Z"])
)
def test_unambiguous_spellings_of_a_date(day, spelling):
    assert parse_date(day.strftime(spelling)) == day


@given(
    days,
    st.sampled_from(["etna_%Y-%m-%d.tif", "T33SWB_%Y%m%dT100031_B04", "HLS.S30.T33SWB.%Y%jT100031", "MOD09.A%Y%j.h1"]),
)
def test_dates_in_names(day, name):
    assert date_in_name(day.strftime(name)) == day


def test_numbers_that_are_no_dates():
    assert date_in_name("Forest_2017.jpg") is date_in_name("m_3607824_se_20171345.tif") is None


@pytest.mark.parametrize(("text", "cause"), [("03/04/2017", "ambiguous"), ("March", "not a date"), ("7", "not a date")])
def test_doubtful_dates_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_date(text)


def test_periods():
    assert [str(day) for day in parse_period("2020-02")] == ["2020-02-01", "2020-02-29"]
    assert [str(day) for day in parse_period("2019-12-05..2020")] == ["2019-12-05", "2020-12-31"]


@given(st.text(max_size=30))
def test_any_text_is_parsed_or_refused(text):
    for parse in (parse_period, parse_area, parse_example):
        try:
            assert parse(text) is not None
        except InputError as error:
            assert str(error)


def test_a_box_across_the_antimeridian():
    area = parse_area("179,10,-179,11")
    assert area.area == pytest.approx(2) and len(area.geoms) == 2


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
