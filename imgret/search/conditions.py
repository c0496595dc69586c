"""One test of --where, such as "hot_pixels > 10" or "site = Etna | Stromboli"."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from imgret.errors import InputError
from imgret.io.dates import parse_period
from imgret.io.text import folded

# These may be given as percentages too.
FRACTIONS = ("cloud", "valid", "confidence", "saturated")
_TRUTHS = {"true": 1, "yes": 1, "false": 0, "no": 0}

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OTHER_SIGNS = {"==": "=", "<>": "!="}
_CONDITION = re.compile(r"\s*([^<>=!~]+?)\s*(<=|>=|!=|<>|==?|<|>|~)\s*(.+?)\s*", re.DOTALL)
_SECOND_CONDITION = re.compile(r"\s(and|or)\s+\w+\s*[<>=!~]", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?")

TextTest = Callable[[str], bool]


@dataclass(frozen=True)
class Condition:
    """A field, a sign, and the alternatives to compare it with."""

    field: str
    sign: str
    choices: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "Condition":
        match = _CONDITION.fullmatch(text)
        if not match or _SECOND_CONDITION.search(match[3]):
            raise InputError(
                f'{text!r} is not one condition, such as "hot_pixels > 10". '
                "Give a --where for each."
            )
        field, sign, choices = match.groups()
        return cls(
            field=re.sub(r"[\s-]+", "_", field.casefold()),
            sign=_OTHER_SIGNS.get(sign, sign),
            choices=tuple(choice.strip().strip("\"'") for choice in choices.split("|")),
        )

    def test_numbers(self, values: np.ndarray) -> np.ndarray:
        """An unknown value, which is NaN, passes no test."""
        limits = [self._limit(choice) for choice in self.choices]
        if self.sign in _ORDER:
            return _ORDER[self.sign](values, limits[0])
        return np.isin(values, limits, invert=self.sign == "!=") & ~np.isnan(values)

    def _limit(self, choice: str) -> float:
        field = self.field
        if field == "lower_bound":
            if folded(choice) not in _TRUTHS:
                raise InputError(f'{field} is true or false. Test it as in "{field} = false".')
            return _TRUTHS[folded(choice)]
        number = _number(choice.removesuffix("%"))
        if self.sign == "~" or number is None:
            raise InputError(f'{field} is a number. Compare it as in "{field} > 0.5".')
        if field not in FRACTIONS:
            return number
        fraction = round(number / 100, 8) if choice.endswith("%") else number
        if fraction > 1:
            raise InputError(
                f'{field} is a fraction. Write "{field} {self.sign} 0.2", '
                f'or "{field} {self.sign} 20%".'
            )
        return fraction

    def test_texts(self, values: list[str | None]) -> list[bool]:
        """A missing value differs from everything, and passes no other test."""
        negated = self.sign == "!="
        tests = [_text_test(self.field, "=" if negated else self.sign, c) for c in self.choices]
        matches = {value: any(test(value) for test in tests) for value in set(values) if value}
        return [matches.get(value or "", False) != negated for value in values]


def _text_test(field: str, sign: str, choice: str) -> TextTest:
    if sign == "~":
        return lambda value: folded(choice) in folded(value)
    if field == "date" or (field == "month" and "-" in choice):
        return _date_test(sign, choice)
    if field == "sensor" and sign == "=":
        # "landsat" takes in every Landsat, and "landsat-8" takes "landsat-8/9".
        return lambda value: _letters(value).startswith(_letters(choice))
    test = _plain_test(sign, choice)
    if field == "month" and _number(choice) is not None:  # of any year
        return lambda value: test(value.partition("-")[2])
    return test


def _date_test(sign: str, choice: str) -> TextTest:
    """The values are ISO days or months, which sort as text."""
    first, last = (day.isoformat() for day in parse_period(choice))
    if sign == "=":
        return lambda value: first[: len(value)] <= value <= last[: len(value)]
    limit = first if sign in ("<", ">=") else last
    return lambda value: _ORDER[sign](value, limit[: len(value)])


def _plain_test(sign: str, choice: str) -> TextTest:
    """Numbers compare as numbers, and anything else as text."""
    compare = _ORDER.get(sign, operator.eq)
    wanted_text = folded(choice)
    wanted_number = _number(choice)

    def test(value: str) -> bool:
        number = _number(value)
        if wanted_number is not None and number is not None:
            return compare(number, wanted_number)
        if wanted_number is not None and sign != "=":
            return False
        return compare(folded(value), wanted_text)

    return test


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", folded(text))


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None
