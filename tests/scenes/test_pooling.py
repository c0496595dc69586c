"""A guessed scaling is right, or the file is refused."""

import numpy as np
import pytest
import rasterio
from builders import ROLES, archive_of, cli, cli_json, ground, ingest, opened, with_lava, write
from exporters import S2, SR, level_2, plain, whole, with_offset

import imgret
from imgret.errors import ImgretError


def desert(seed=0):
    """Nothing in it is dark, so with or without the offset its numbers are plausible."""
    return ground(seed) / 2 + 0.2


def lake(seed=0):
    values = ground(seed)
    values[:, 80:, 80:] = np.array([0.08, 0.06, 0.04, 0.02, 0.006, 0.003])[:, None, None]
    return values


def offsets(source, **options):
    """By file name; None for a file that is refused."""
    products = imgret.dry_run(source, workers=0, **options)["products"]
    return {
        one["source"].rpartition("/")[2]: one["bands"][-1]["offset"] if "bands" in one else None
        for one in products
    }


@pytest.mark.parametrize(
    ("name", "numbers", "offset"),
    [
        ("x.tif", plain(ground()), 0),
        ("x.tif", with_offset(lake()), -0.1),
        ("x.tif", plain(desert()), None),
        ("x_2024-01-01.tif", plain(desert()), None),
        ("x_2019-01-01.tif", with_offset(desert()), None),
        ("S2_SR_HARMONIZED/x_2024-01-01.tif", plain(desert()), 0),
        ("non_harmonized/x.tif", with_offset(desert()), None),
        ("x_N0500_2019-01-01.tif", with_offset(desert()), -0.1),
        ("x_N0209_2019-01-01.tif", plain(desert()), 0),
        ("x_N0500.tif", plain(ground()), 0),
    ],
)
def test_a_file_alone(tmp_path, name, numbers, offset):
    assert list(offsets(write(tmp_path / name, numbers, S2)).values()) == [offset]


def test_fill_that_resampling_has_blended_in_is_no_dark_pixel(tmp_path):
    numbers = with_offset(lake())
    numbers[:, :, :20] = 0
    numbers[:, :, 20:22] //= 3
    assert offsets(write(tmp_path / "x.tif", numbers, S2)) == {"x.tif": -0.1}


@pytest.mark.parametrize(("encode", "offset"), [(plain, 0), (with_offset, -0.1)])
@pytest.mark.parametrize("layout", ["{}.tif", "2021-0{0}-01/{0}.tif"])
def test_files_that_came_together_share_their_evidence(tmp_path, encode, offset, layout):
    for number, values in enumerate([desert(1), lake(), desert(2)], 1):
        write(tmp_path / "in" / layout.format(number), encode(values), S2)
    write(tmp_path / "elsewhere/4.tif", encode(desert(3)), S2)
    assert list(offsets(tmp_path).values()) == [None, offset, offset, offset]


def test_the_years_before_and_after_the_offset_are_judged_apart(tmp_path):
    write(tmp_path / "a_2021-01-01.tif", plain(lake()), S2)
    write(tmp_path / "b_2021-06-01.tif", plain(desert()), S2)
    write(tmp_path / "c_2023-01-01.tif", with_offset(desert()), S2)
    assert list(offsets(tmp_path).values()) == [0, 0, None]
    write(tmp_path / "d_2023-06-01.tif", with_offset(lake()), S2)
    assert list(offsets(tmp_path).values()) == [0, 0, -0.1, -0.1]


def test_in_a_mixed_folder_only_the_certain_are_read(tmp_path):
    for number, numbers in enumerate([plain(lake()), with_offset(lake()), plain(desert())]):
        write(tmp_path / f"{number}.tif", numbers, S2)
    assert list(offsets(tmp_path).values()) == [0, None, None]


def test_a_products_name_yields_to_what_its_neighbours_prove(tmp_path):
    write(tmp_path / "a_N0509.tif", plain(lake()), S2)
    write(tmp_path / "b_N0509.tif", plain(desert()), S2)
    assert list(offsets(tmp_path).values()) == [0, 0]


def test_a_later_file_and_an_example_follow_the_archives_earlier_ones(tmp_path):
    write(tmp_path / "in/1.tif", with_offset(lake()), S2)
    archive = archive_of(tmp_path / "in", tmp_path / "a")
    later = write(tmp_path / "in/2.tif", with_offset(desert()), S2)
    assert archive.query(later)
    assert [one.offset for one in ingest(tmp_path / "in", tmp_path / "a").inferred] == [-0.1]
    with pytest.raises(ImgretError, match=r"`offset` -0\.1"):
        archive.query(write(tmp_path / "other/3.tif", with_offset(desert()), S2))


def test_an_answer_holds_for_the_folders_later_files(tmp_path):
    archive = archive_of(write(tmp_path / "first.tif", ground(), S2), tmp_path / "a")
    write(tmp_path / "in/1.tif", with_offset(desert(1)), S2)
    refusal = cli("ingest", tmp_path / "in", "--archive", archive.folder, status=2).stderr
    assert "--scale 0.0001 --offset 0 (" in refusal and "--scale 0.0001 --offset -0.1 (" in refusal
    assert ingest(tmp_path / "in", archive.folder, offset=-0.1).scenes == 1
    write(tmp_path / "in/2.tif", with_offset(desert(2)), S2)
    assert offsets(tmp_path / "in", archive=archive.folder) == {"1.tif": -0.1, "2.tif": -0.1}


def test_what_was_inferred_is_said_once_a_group(tmp_path):
    for seed in range(3):
        write(tmp_path / f"in/s{seed}.tif", plain(lake(seed) if seed else desert()), S2)
        write(tmp_path / f"in/l{seed}.tif", level_2(ground(seed)), SR)
    arguments = ("--archive", tmp_path / "a")
    ingested = cli("ingest", tmp_path / "in", *arguments, "--features", "classic", "--workers", 0)
    for said in (ingested.stdout, cli("info", *arguments).stdout):
        assert said.count("Read 3 scenes") == said.count("(inferred") == 2
        assert "2.75e-05 * value -0.2" in said and "0.0001 * value +0" in said
    assert len(cli_json("info", *arguments)["inferred"]) == 2


@pytest.mark.parametrize("first", ["LC08_first.tif", "first.tif"])
@pytest.mark.parametrize(("later", "labels"), [("S2_later.tif", S2), ("later.tif", ROLES)])
def test_a_remembered_scale_reaches_no_other_sensor(tmp_path, first, later, labels):
    values = with_lava(ground())
    write(tmp_path / "l" / first, level_2(values), ROLES)
    archive = archive_of(tmp_path / "l", tmp_path / "a", scale=2.75e-5, offset=-0.2)
    assert ingest(write(tmp_path / "s" / later, plain(values), labels), archive.folder).scenes
    assert ingest(
        write(tmp_path / "m" / first, level_2(values * 1.1), ROLES), archive.folder
    ).scenes
    assert [hit.hot_pixels for hit in archive.list(group="scene")] == [9, 9, 9]


def test_a_remembered_offset_yields_to_evidence(tmp_path):
    write(tmp_path / "in/1.tif", with_offset(desert()), S2)
    archive_of(tmp_path / "in", tmp_path / "a", scale=1e-4, offset=-0.1)
    write(tmp_path / "new/dark/dark.tif", plain(lake()), S2)
    write(tmp_path / "new/HARMONIZED.tif", plain(desert()), S2)
    write(tmp_path / "new/silent.tif", with_offset(desert(1)), S2)
    assert list(offsets(tmp_path / "new", archive=tmp_path / "a").values()) == [0, 0, -0.1]


def test_per_cent_of_dark_ground_is_not_taken_for_reflectance(tmp_path):
    assert opened(write(tmp_path / "x.tif", ground() * 30, S2)).bands[0].scale == 0.01


def test_a_patch_that_is_all_lava_is_reflectance(tmp_path):
    values = with_lava(ground(0, 8, 8), 0, 0, 8, 8) * 2
    assert opened(write(tmp_path / "x.tif", values.astype("float32"), S2)).bands[0].scale == 1


@pytest.mark.parametrize("offset", [0, -0.1])
def test_no_real_frame_alone_is_read_wrongly(data, tmp_path, offset):
    paths = [*sorted((data / "volcanoes").rglob("*.tif"))[::3], *(data / "cities").glob("*.tif")]
    for number, path in enumerate(paths):
        with rasterio.open(path) as file:
            numbers = np.rint((file.read() * file.scales[0] - offset) * 1e4).astype("uint16")
            write(tmp_path / f"folder{number}/{number}.tif", numbers, file.descriptions)
    found = list(offsets(tmp_path).values())
    assert set(found) <= {offset, None}
    assert found.count(offset) > (0.4 if offset else 0.9) * len(paths)


def test_a_dark_file_of_a_rare_encoding_proves_nothing(tmp_path):
    for name, values in {"dark": ground() / 4, "bright": ground() * 1.5}.items():
        write(tmp_path / f"{name}.tif", whole(values * 65535), S2)
    assert list(offsets(tmp_path).values()) == [None, None]


def test_radiance_is_not_taken_for_per_cent(tmp_path):
    sunlight = np.array([1960, 1823, 1512, 955, 245.6, 85.3], np.float32)[:, None, None]
    assert offsets(write(tmp_path / "x.tif", ground() * sunlight / 4, S2)) == {"x.tif": None}


@pytest.mark.parametrize(("encode", "fill"), [(plain, 65535), (np.copy, -0.2)])
def test_undeclared_fill_is_no_evidence(tmp_path, encode, fill):
    numbers = encode(ground())
    numbers[:, :80] = fill
    assert offsets(write(tmp_path / "x.tif", numbers, S2)) == {"x.tif": 0}


def test_a_scale_alone_takes_the_offset_that_is_known_to_go_with_it(tmp_path):
    assert offsets(write(tmp_path / "l.tif", level_2(ground()), SR), scale=2.75e-5)["l.tif"] == -0.2
    for name, offset in {"N0500.tif": -0.1, "x.tif": 0}.items():
        path = write(tmp_path / name, with_offset(desert()), S2)
        assert offsets(path, scale=1e-4) == {name: offset}
