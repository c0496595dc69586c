import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgret.errors import InputError
from imgret.io.dates import date_in_name, parse_date, parse_period

days = st.dates(datetime.date(1972, 1, 1), datetime.date(2060, 1, 1))


@given(
    days,
    st.sampled_from(
        [
            "%Y-%m-%d",
            "%Y%m%d",
            "%Y/%m/%d",
            "%d.%m.%Y",
            "%d %b %Y",
            "%B %d, %Y",
            "%Y-%m-%dT10:00:00Z",
        ]
    ),
)
def test_unambiguous_spellings_of_a_date(day, spelling):
    assert parse_date(day.strftime(spelling)) == day


@given(
    days,
    st.sampled_from(
        [
            "etna_%Y-%m-%d.tif",
            "T33SWB_%Y%m%dT100031_B04",
            "HLS.S30.T33SWB.%Y%jT100031",
            "MOD09.A%Y%j.h1",
        ]
    ),
)
def test_dates_in_names(day, name):
    assert date_in_name(day.strftime(name)) == day


def test_numbers_that_are_no_dates():
    assert date_in_name("Forest_2017.jpg") is date_in_name("m_3607824_se_20171345.tif") is None


@pytest.mark.parametrize(
    ("text", "cause"), [("03/04/2017", "ambiguous"), ("March", "not a date"), ("7", "not a date")]
)
def test_doubtful_dates_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_date(text)


def test_periods():
    assert [str(day) for day in parse_period("2020-02")] == ["2020-02-01", "2020-02-29"]
    assert [str(day) for day in parse_period("2019-12-05..2020")] == ["2019-12-05", "2020-12-31"]
