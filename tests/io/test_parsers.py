from hypothesis import given
from hypothesis import strategies as st

from imgret.errors import InputError
from imgret.io.areas import parse_area
from imgret.io.dates import parse_period
from imgret.options.examples import parse_example


@given(st.text(max_size=30))
def test_any_text_is_parsed_or_refused(text):
    for parse in (parse_period, parse_area, parse_example):
        try:
            assert parse(text) is not None
        except InputError as error:
            assert str(error)
