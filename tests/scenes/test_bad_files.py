import json
import resource
import shutil
import struct
from http.server import BaseHTTPRequestHandler

import numpy as np
import pytest
import rasterio
from builders import (
    at,
    cli,
    cli_json,
    command,
    ground,
    ingest,
    reflectance,
    scene,
    stac_item,
    write,
)

PICTURE = np.random.default_rng(0).integers(1, 255, (3, 256, 256), np.uint8)


DRIVERS = {"tif": "GTiff", "png": "PNG", "jpg": "JPEG", "jp2": "JP2OpenJPEG"}


def vrt(source, relative=0, band=""):
    return (
        '<VRTDataset rasterXSize="128" rasterYSize="128">'
        f'<VRTRasterBand dataType="Float32" band="1" {band}><SimpleSource>'
        f'<SourceFilename relativeToVRT="{relative}">{source}</SourceFilename>'
        "<SourceBand>1</SourceBand></SimpleSource></VRTRasterBand></VRTDataset>"
    )


@pytest.fixture
def trap(http_server):
    """A URL that no file should make imgret ask for, and the requests that it got."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    return f"{http_server(Handler)}/secret.tif", requests


@pytest.mark.parametrize("suffix", DRIVERS)
def test_a_truncated_file_is_listed_and_the_rest_kept(tmp_path, suffix):
    write(tmp_path / "in/good.tif", PICTURE[::-1])
    bad = write(tmp_path / f"in/cut.{suffix}", PICTURE, driver=DRIVERS[suffix])
    bad.write_bytes(bad.read_bytes()[: bad.stat().st_size * 6 // 10])
    (tmp_path / "in/text.tif").write_text("<html>Sign in</html>")
    (tmp_path / "in/cut.zip").write_bytes(b"PK\3\4 and no more")
    for _ in range(3):  # the third time, they are listed without being tried
        result = cli(
            "ingest",
            tmp_path / "in",
            "--archive",
            tmp_path / "a",
            "--features",
            "classic",
            "--workers",
            0,
            status=1,
        )
        assert (
            f"cut.{suffix}: it cannot be read" in result.stderr
            and "text.tif: it is not a raster" in result.stderr
        )
    info = cli_json("info", "--archive", tmp_path / "a")
    assert (info["scenes"], len(info["failed"])) == (1, 3)


def test_a_tiff_that_lacks_only_its_last_tags(tmp_path):
    path = scene(tmp_path / "s.tif")
    path.write_bytes(path.read_bytes()[:-200])
    assert "cut short" in ingest(path, tmp_path / "a").failed[0].reason


def test_a_preallocated_jpeg_is_not_decoded(tmp_path):
    path = write(tmp_path / "x.jpg", PICTURE, driver="JPEG")
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    assert "unfinished download" in ingest(path, tmp_path / "a").failed[0].reason


def test_nothing_done_is_status_2(tmp_path):
    assert (
        "no such file"
        in cli(
            "ingest", tmp_path / "gone", "--archive", tmp_path / "a", "--workers", 0, status=2
        ).stderr
    )
    assert "No raster" in cli("ingest", tmp_path, "--archive", tmp_path / "a", status=2).stderr


def test_a_folder_of_other_things_is_not_taken_over(tmp_path):
    path = scene(tmp_path / "data/s.tif")
    assert "holds other files" in cli("ingest", path, "--archive", tmp_path, status=2).stderr


@pytest.mark.parametrize("name", ["x.tif", "x.jpg", "x.vrt"])
def test_a_vrt_reaches_neither_urls_nor_other_folders(tmp_path, trap, name):
    url, requests = trap
    secret = write(tmp_path / "secret.tif", ground()[0])
    (tmp_path / "in").mkdir()
    (tmp_path / "in/link.tif").symlink_to(secret)
    for text in (
        vrt(f"/vsicurl/{url}"),
        vrt(secret),
        vrt("../secret.tif", 1),
        vrt("link.tif", 1),
        vrt(secret, band='subClass="VRTRawRasterBand"'),
    ):
        (tmp_path / "in" / name).write_text(text)
        assert ingest(tmp_path / "in" / name, tmp_path / "a").status == 2
    assert not requests


def test_a_plain_vrt_of_its_neighbours_is_read(tmp_path):
    write(tmp_path / "x.tif", ground()[0])
    (tmp_path / "x.vrt").write_text(vrt("x.tif", 1))
    assert np.array_equal(
        reflectance(tmp_path / "x.vrt")["band1"], reflectance(tmp_path / "x.tif")["band1"]
    )


@pytest.mark.parametrize("sidecar", [".ovr", ".msk", ".aux.xml"])
@pytest.mark.parametrize("suffix", ["tif", "jp2"])
def test_a_sidecar_reaches_no_url(tmp_path, trap, sidecar, suffix):
    url, requests = trap
    path = write(tmp_path / f"in/x.{suffix}", PICTURE, driver=DRIVERS[suffix], transform=at(5))
    entry = f'<MDI key="OVERVIEW_FILE">/vsicurl/{url}</MDI>'
    overview = f'<PAMDataset><Metadata domain="OVERVIEWS">{entry}</Metadata></PAMDataset>'
    path.with_name(path.name + sidecar).write_text(
        overview if sidecar == ".aux.xml" else vrt(f"/vsicurl/{url}")
    )
    assert ingest(path.parent, tmp_path / "a", resolution=20).status == (
        0 if sidecar == ".ovr" else 2
    )
    assert not requests


def test_an_item_that_was_only_found_fetches_nothing(tmp_path, trap):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/item.json").write_text(json.dumps(stac_item("x", {"red": trap[0]})))
    assert "not beside it" in ingest(tmp_path / "in", tmp_path / "a").failed[0].reason
    assert not trap[1]


def test_absurd_sizes_are_refused_under_a_memory_cap(tmp_path):
    (tmp_path / "in").mkdir()
    options = {
        "tiled": True,
        "blockxsize": 4096,
        "blockysize": 4096,
        "sparse_ok": True,
        "bigtiff": "YES",
    }
    rasterio.open(
        tmp_path / "in/sparse.tif", "w", "GTiff", 500_000, 500_000, 1, dtype="uint8", **options
    ).close()
    content = bytearray(write(tmp_path / "x.jpg", PICTURE[:1], driver="JPEG").read_bytes())
    struct.pack_into(">HH", content, content.index(b"\xff\xc0") + 5, 65_000, 65_000)
    (tmp_path / "in/huge.jpg").write_bytes(content)
    done = command(
        *(
            "ingest",
            tmp_path / "in",
            "--archive",
            tmp_path / "a",
            "--features",
            "classic",
            "--workers",
            1,
        ),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30)),
        timeout=60,
    )
    assert done.returncode == 2 and done.stderr.count("past the limit") == 2


def test_a_name_that_is_not_unicode_fails_alone(tmp_path):
    shutil.copy(scene(tmp_path / "in/good.tif"), tmp_path / "in/r\udce9union.tif")
    result = ingest(tmp_path / "in", tmp_path / "a")
    assert result.scenes == 1 and "not UTF-8" in result.failed[0].reason
