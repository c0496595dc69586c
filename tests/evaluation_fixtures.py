"""What the tests of labels, evaluation and the report share.

A test module gets the fixture `series` by importing `series_fixture`.
"""

import pytest
from builders import SAMPLE, archive_of, ground, scene, with_lava

import imgret

LABELS = SAMPLE / "annotations.csv"
DAYS = ("2020-01-01", "2020-02-01", "2020-03-01", "2020-04-01")


def evaluate(archive, annotations=LABELS, **options):
    return imgret.evaluate(archive, annotations, **{"label": "eruption"} | options)


def ranked_count(query):
    return sum(query[f"{name}_10"] for name in ("tp", "fp", "fn", "tn"))


@pytest.fixture(scope="module", name="series")
def series_fixture(tmp_path_factory):
    """Four dates of one place, in nine overlapping tiles.

    The first three have lava at (60, 60), in four tiles.
    """
    folder = tmp_path_factory.mktemp("series")
    for number, day in enumerate(DAYS):
        lava_height = 4 if number < 3 else 0
        scene(folder / f"in/{day}.tif", with_lava(ground(number), 58, 58, lava_height, 4))
    return archive_of(folder / "in", folder / "a", overlap=0.5)
