import numpy as np
import pytest
from builders import flat, reflectance, safe

from imgret.scenes import overviews


@pytest.mark.parametrize("is_large", [False, True])
def test_fill_does_not_leak_from_jpeg_2000(tmp_path, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(overviews, "_MAX_PIXELS_IN_FULL", 0)
    numbers = flat(4000, 256)
    rows, cols = np.indices((256, 256))
    is_fill = cols > 120 + rows / 5
    is_fill[5, 130 if is_large else 5] = True
    numbers[:, is_fill] = 0
    red = reflectance(safe(tmp_path, numbers, level="1C", suffix="jp2"))["red"]
    assert np.nanmax(np.abs(red - 0.3)) < 1e-4
    assert not np.isnan(red[~is_fill]).any() and np.isnan(red[:, 180:]).all()


def test_a_square_is_the_mean_of_what_is_known_in_it():
    full = np.array([[[0, 30, 0], [10, 20, 0], [7, 0, 0]]], np.uint16)
    assert overviews._means(full, 0, 2).tolist() == [[[20, 0], [7, 0]]]
