import numpy as np
import pytest
from builders import ROLES, archive_of, cli, flat, ground, ingest, opened, with_lava, write
from exporters import OLI, OLI_PADDED, S2, S2_PADDED, SR, plain, prefixed
from hypothesis import given
from hypothesis import strategies as st

from imgret.errors import ImgretError, SceneError
from imgret.scenes.band_names import images_in
from imgret.scenes.discovery import find_products
from imgret.scenes.labels import mentions, sensor_of

LAVA = with_lava(ground())
RED_EDGE = ("blue", "green", "red", "rededge1", "rededge2", "rededge3")


def roles(source, **calibration):
    return tuple(band.role for band in opened(source, **calibration).bands)


def hot_pixels(archive):
    return [hit.hot_pixels for hit in archive.list(group="scene")]


@pytest.mark.parametrize(
    ("names", "labels", "sensor"),
    [
        (["x.tif", "Sentinel-2"], OLI, "sentinel-2"),
        (["LC08_x.tif", "Sentinel-2"], OLI, "landsat-8/9"),
        (["x.tif", "landsat8_and_s2"], OLI, None),
        (["x.tif", "Sentinel-2"], SR, "landsat-8/9"),
        (["landsat.tif"], ("SR_B1", "SR_B2", "SR_B3", "SR_B4", "SR_B5", "SR_B7"), "landsat-4/7"),
        (["landsat.tif"], ("B4", "B5", "B7"), "landsat"),
        (["x.tif", "Landsat7_project"], SR, "landsat-8/9"),
        (["x.tif", "Landsat_5_7_8"], ("B4", "B5", "B7"), "landsat"),
        (["LC08_x.tif"], S2, "sentinel-2"),
        (["HLS.L30.T33SVB.tif"], OLI_PADDED, "hls-l30"),
        (["HLS_T33SVB.tif"], OLI_PADDED, None),
        (["x.tif"], OLI_PADDED, None),
        (["x.tif"], ("B02", "B03", "B04", "B08"), "sentinel-2"),
        (["x.tif"], [f"B{n}" for n in range(1, 12)], "landsat-8/9"),
        (["x.tif"], [f"sur_refl_b0{n}" for n in range(1, 8)], "modis"),
    ],
)
def test_one_sensors_numbers_are_not_taken_for_anothers(names, labels, sensor):
    found = sensor_of(names, labels)
    assert (found and found.name) == sensor


@given(st.text("B0148A_-. rednir", max_size=20))
def test_a_mention_is_a_part_of_its_text(text):
    for before, label, metres, after in mentions(text):
        assert before + label + (f"_{metres}m" if metres else "") + after == text


@given(st.lists(st.sampled_from([*S2, *SR, *prefixed("0", S2), *prefixed("1", S2), "", "x"])))
def test_no_band_is_in_two_images(descriptions):
    positions = [position for labels in images_in(descriptions).values() for position in labels]
    assert len(positions) == len(set(positions))
    assert set(positions) <= set(range(len(descriptions)))


def test_bands_wins_over_a_files_own_labels(tmp_path):
    path = write(tmp_path / "S2_mislabelled.tif", LAVA, OLI)
    assert roles(path) == RED_EDGE
    assert hot_pixels(archive_of(path, tmp_path / "a", bands=ROLES)) == [9]
    # The archive remembers the new name of each label, and no other file is touched by that.
    assert ingest(write(tmp_path / "S2_next.tif", LAVA[::-1], OLI[::-1]), tmp_path / "a").scenes
    assert ingest(write(tmp_path / "S2_other.tif", LAVA * 1.01, S2), tmp_path / "a").scenes
    assert hot_pixels(archive_of(path, tmp_path / "a")) == [9, 9, 9]


def test_names_that_a_file_has_choose_and_pairs_rename(tmp_path):
    path = write(tmp_path / "x.tif", LAVA[3:], ("swir22", "swir16", "nir08"))
    assert roles(path, bands=("B8A", "B11", "B12")) == ("swir22", "swir16", "nir08")
    swapped = ("swir22=nir08", "swir16", "nir08=swir22")
    assert hot_pixels(archive_of(path, tmp_path / "a", bands=swapped)) == [9]


def test_numbers_in_bands_are_the_files_own_sensors(tmp_path):
    path = write(tmp_path / "LC08_merged.tif", LAVA)
    assert archive_of(path, tmp_path / "a", bands=OLI).info()["bands"] == ROLES
    assert roles(path, bands=S2) == ROLES
    with pytest.raises(SceneError, match="whose numbers"):
        opened(write(tmp_path / "merged.tif", LAVA), bands=OLI)


def test_bands_renames_band_files_in_the_order_of_their_numbers(tmp_path):
    for label, plane in zip(OLI, LAVA, strict=True):
        write(tmp_path / "in" / f"x_{label}.tif", plane)
    assert hot_pixels(archive_of(tmp_path / "in", tmp_path / "a", bands=ROLES)) == [9]


def test_bands_is_not_advised_where_it_cannot_help(sample, tmp_path):
    write(tmp_path / "rgb.tif", np.ones((3, 64, 64), np.uint8))
    for label, plane in zip(S2_PADDED[:4], LAVA, strict=False):
        write(tmp_path / "files" / f"x_{label}.tif", plane)
    for example in ("rgb.tif", "files"):
        refusal = cli("query", "--archive", sample.folder, "--like", tmp_path / example, status=2)
        assert "lacks" in refusal.stderr and "--bands" not in refusal.stderr


def test_an_archive_of_unnamed_bands_cannot_be_named_later(tmp_path):
    path = write(tmp_path / "x.tif", LAVA)
    assert "new archive" in ingest(path, tmp_path / "a").heat_unknown
    with pytest.raises(ImgretError, match="new archive"):
        ingest(path, tmp_path / "a", bands=ROLES)


def test_a_sensors_unnamed_bands_are_taken_as_raw_on_request(tmp_path):
    path = write(tmp_path / "S2_x.tif", LAVA[:3])
    assert "does not say which" in ingest(path, tmp_path / "a").failed[0].reason
    assert ingest(path, tmp_path / "a", bands="band1,band2,band3").scenes == 1


def test_two_labels_for_one_band(tmp_path):
    added = write(
        tmp_path / "x.tif",
        np.concatenate([ground()[3:], LAVA[3:]]),
        [*S2[3:], *(f"{b}_1" for b in S2[3:])],
    )
    assert "B8A and B8A_1 could both be" in ingest(added, tmp_path / "a").failed[0].reason
    assert hot_pixels(archive_of(added, tmp_path / "a", bands="-,-,-,B8A,B11,B12")) == [9]
    labels = [f"{label}_{kind}" for kind in ("min", "max") for label in S2[3:]]
    with pytest.raises(SceneError, match="could both be"):
        opened(write(tmp_path / "y.tif", ground(), labels))


def test_a_mask_in_a_stack_gives_the_cloud(tmp_path):
    classes = np.full((1, 128, 128), 9, np.float32)
    classes[:, 64:] = np.nan
    path = write(tmp_path / "x.tif", np.concatenate([LAVA, classes]), (*S2, "SCL"))
    clouds = [hit.cloud for hit in archive_of(path, tmp_path / "a").list(group="tile")]
    assert sorted(clouds) == [0, 0, 1, 1]


def test_each_image_of_a_stack_of_dates_is_a_scene(tmp_path):
    ids = [f"{day}T095031_{day}T095029_T33SVB" for day in ("20210214", "20210219")]
    labels = [label for image in ids for label in prefixed(image, S2)]
    path = write(tmp_path / "in/all.tif", plain(np.concatenate([ground(), LAVA])), labels)
    archive = archive_of(tmp_path / "in", tmp_path / "a")
    found = [(hit.date, hit.hot_pixels) for hit in archive.list(group="scene")]
    assert found == [("2021-02-14", 0), ("2021-02-19", 9)]
    assert ingest(tmp_path / "in", tmp_path / "a").unchanged == 2
    with pytest.raises(ImgretError, match=f"such as all.tif#{ids[0]}"):
        archive.query(path)
    assert archive.query(f"all.tif#{ids[1]}@0,0,64,64")[0].hot_pixels == 9
    assert len(archive.remove(path)) == 2
    assert ingest(tmp_path / "in", tmp_path / "a").scenes == 2


def test_a_band_may_stand_anywhere_in_a_name(tmp_path):
    for day in ("2021045", "2021050"):
        for label in (*OLI_PADDED, "Fmask", "SZA"):
            write(
                tmp_path / f"red_sea_HLSL30.020_{label}_doy{day}_aid0001.tif",
                flat(900)[0].astype("int16"),
            )
    scenes = [opened(product.source) for product in find_products([tmp_path])]
    assert [(str(scene.date), len(scene.bands), scene.cloud.role) for scene in scenes] == [
        ("2021-02-14", 6, "fmask"),
        ("2021-02-19", 6, "fmask"),
    ]


@pytest.mark.parametrize(
    "names",
    [
        ("red_roof_1", "green_roof_1"),
        [f"plot_B{n}" for n in range(1, 20)],
        ("b5_x", "b6_x", "b7_x"),
    ],
)
def test_names_that_only_look_like_bands_stay_apart(tmp_path, names):
    for name in names:
        write(tmp_path / f"{name}.tif", ground()[0])
    assert len(find_products([tmp_path])) == len(names)
