import pytest

from imgret.io.areas import parse_area


def test_a_box_across_the_antimeridian():
    area = parse_area("179,10,-179,11")
    assert area.area == pytest.approx(2) and len(area.geoms) == 2
