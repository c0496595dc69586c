"""Simulated scenes and products, and running the command."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import rasterio
from click.testing import CliRunner
from scipy import ndimage

import imgret
from imgret.cli.main import main
from imgret.geo.box import Box
from imgret.scenes.discovery import find_products, open_scene
from imgret.scenes.given import Calibration
from imgret.scenes.pixels import open_pixels

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "sample_tiles"
IMGRET = [sys.executable, "-m", "imgret"]
ROLES = ("blue", "green", "red", "nir08", "swir16", "swir22")
UTM = "EPSG:32633"
LAVA = np.array([0.05, 0.05, 0.06, 0.1, 0.3, 0.8])[:, None, None]


def ground(seed=0, rows=128, cols=128):
    """Cold reflectance whose grain and colour depend on the seed."""
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.normal(size=(rows, cols)), random.uniform(0.5, 4))
    field = (1 + 0.25 * field / (field.std() or 1)).clip(0.3, 2)
    colour = np.array([0.06, 0.08, 0.07, 0.3, 0.2, 0.1]) * random.uniform(0.8, 1.2, 6)
    return (colour[:, None, None] * field).astype(np.float32)


def mosaic(seed, side=16):
    """Many kinds of ground, 16 px each."""
    seeds = seed * 10_000 + np.arange(side * side).reshape(side, side)
    return np.block([[ground(own, 16, 16) for own in row] for row in seeds])


def with_lava(values, row=30, col=30, height=3, width=3):
    values = values.copy()
    values[:, row : row + height, col : col + width] = LAVA
    return values


def at(metres=20, east=0, north=0):
    return rasterio.Affine(metres, 0, 500_000 + east, 0, -metres, 4_180_000 + north)


def write(path, values, names=(), *, scale=None, offset=None, tags=None, mask=None, **profile):
    values = values[None] if values.ndim == 2 else values
    profile = {"driver": "GTiff", "crs": UTM, "transform": at()} | profile
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    count, height, width = values.shape
    with rasterio.open(
        path, "w", count=count, height=height, width=width, dtype=values.dtype, **profile
    ) as file:
        file.write(values)
        if names:
            file.descriptions = names
        if scale:
            file.scales, file.offsets = [scale] * count, [offset or 0] * count
        if mask is not None:
            file.write_mask(mask)
        file.update_tags(**tags or {})
    return Path(path)


def scene(path, values=None, *, seed=0, **profile):
    values = ground(seed) if values is None else values
    return write(path, np.rint(values * 1e4).astype(np.uint16), ROLES, scale=1e-4, **profile)


def safe(
    folder, numbers, *, baseline="05.00", level="2A", day="20190601", suffix="tif", start="100031"
):
    """`numbers` is (6, rows, columns) at 20 m. The visible bands are written at 10 m."""
    name = (
        f"S2A_MSIL{level}_{day}T100031_N{baseline.replace('.', '')}_R122_T33SWB_{day}T{start}.SAFE"
    )
    for band, plane in zip(
        ("B02", "B03", "B04", "B8A", "B11", "B12"), numbers.astype(np.uint16), strict=True
    ):
        metres = 10 if band in ("B02", "B03", "B04") else 20
        file = f"T33SWB_{band}" if level == "1C" else f"R{metres}m/T33SWB_{band}_{metres}m"
        driver = (
            {"driver": "JP2OpenJPEG", "reversible": "YES", "quality": 100}
            if suffix == "jp2"
            else {}
        )
        fine = plane.repeat(20 // metres, 0).repeat(20 // metres, 1)
        write(
            folder / name / f"GRANULE/G/IMG_DATA/{file}.{suffix}",
            fine,
            transform=at(metres),
            **driver,
        )
    kind, quantum = ("BOA", "BOA_") if level == "2A" else ("RADIO", "")
    offsets = "".join(
        f'<{kind}_ADD_OFFSET band_id="{n}">-1000</{kind}_ADD_OFFSET>' for n in range(13)
    )
    (folder / name / f"MTD_MSIL{level}.xml").write_text(
        f"<Product><PRODUCT_START_TIME>{day[:4]}-{day[4:6]}-{day[6:]}T10:00:31Z</PRODUCT_START_TIME>"
        f"<PRODUCT_URI>{name}</PRODUCT_URI><PROCESSING_BASELINE>{baseline}</PROCESSING_BASELINE>"
        f'<Granule datastripIdentifier="S2A_OPER_MSI_DS_S{day}T{start}_N{baseline}"/>'
        f"<{quantum}QUANTIFICATION_VALUE>10000</{quantum}QUANTIFICATION_VALUE>"
        f"{offsets if float(baseline) >= 4 else ''}</Product>"
    )
    return folder / name


def landsat(
    folder, numbers, *, level="L2SP", day="20200927", processed="20201006", quality=None, sun=30.0
):
    name = f"LC08_{level}_188034_{day}_{processed}_02_T1"
    for number, plane in enumerate(numbers.astype(np.uint16), 2):
        write(
            folder / f"{name}_{'SR_' if level == 'L2SP' else ''}B{number}.TIF",
            plane,
            transform=at(30),
        )
    if quality is not None:
        write(folder / f"{name}_QA_PIXEL.TIF", quality.astype(np.uint16), transform=at(30))

    def factors(gain, bias):
        return "".join(
            f"REFLECTANCE_MULT_BAND_{n} = {gain}\nREFLECTANCE_ADD_BAND_{n} = {bias}\n"
            for n in range(1, 8)
        )

    groups = {
        "PRODUCT_CONTENTS": f'LANDSAT_PRODUCT_ID = "{name}"\n',
        "IMAGE_ATTRIBUTES": 'SPACECRAFT_ID = "LANDSAT_8"\n'
        f"DATE_ACQUIRED = {day[:4]}-{day[4:6]}-{day[6:]}\n"
        f"SUN_ELEVATION = {sun}\n",
        **(
            {"LEVEL2_SURFACE_REFLECTANCE_PARAMETERS": factors(2.75e-5, -0.2)}
            if level == "L2SP"
            else {}
        ),
        "LEVEL1_RADIOMETRIC_RESCALING": factors(2e-5, -0.1),
    }
    text = "".join(
        f"GROUP = {group}\n{body}END_GROUP = {group}\n" for group, body in groups.items()
    )
    (folder / f"{name}_MTL.txt").write_text(text)
    return folder


def stac_item(name, hrefs, *, day="2023-08-20", band=None, **properties):
    """An Earth Search item over the ground of `at`."""
    ring = [[14.99, 37.7], [15.2, 37.7], [15.2, 37.78], [14.99, 37.78], [14.99, 37.7]]
    described = {"raster:bands": [band or {"nodata": 0, "scale": 1e-4, "offset": -0.1}]}
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "id": name,
        "collection": "sentinel-2-l2a",
        "bbox": [14.99, 37.7, 15.2, 37.78],
        "geometry": {"type": "Polygon", "coordinates": [ring]},
        "properties": {"datetime": f"{day}T10:00:00Z", "platform": "sentinel-2b", **properties},
        "assets": {
            role: {"href": href, "type": "image/tiff", **described} for role, href in hrefs.items()
        },
        "links": [],
    }


def flat(number, side=64):
    return np.full((6, side, side), number)


def opened(source, **calibration):
    (product,) = find_products([source])
    return open_scene(product, Calibration(**calibration))


def reflectance(source, **calibration):
    """Each band by role, on the grid of the coarsest."""
    found = opened(source, **calibration)
    with open_pixels(found, {band.role: (0, 1) for band in found.bands}) as read:
        values = read(
            Box(0, 0, found.grid.width, found.grid.height), min(band.shape for band in found.bands)
        ).values
    return {band.role: plane for band, plane in zip(found.bands, values, strict=True)}


def ingest(sources, archive, **options):
    return imgret.ingest(sources, archive, **{"features": "classic", "workers": 0} | options)


def archive_of(sources, folder, **options):
    assert not ingest(sources, folder, **options).failed
    return imgret.Archive.open(folder)


def cli(*arguments, status=0):
    result = CliRunner().invoke(
        main, [str(argument) for argument in arguments], catch_exceptions=False
    )
    assert status in (None, result.exit_code), result.output
    return result


def cli_json(*arguments, status=0):
    return json.loads(cli(*arguments, "--json", status=status).stdout)


def command(*arguments, env=None, **options):
    """The command as a real process."""
    done = subprocess.run(
        [*IMGRET, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


def marked_processes(mark):
    """The live processes that inherited IMGRET_TEST_MARK."""
    import psutil

    found = psutil.process_iter(["environ", "status"])
    return [
        p
        for p in found
        if (p.info["environ"] or {}).get("IMGRET_TEST_MARK") == mark
        and p.info["status"] != "zombie"
    ]


def square(west, south, east, north):
    return {
        "type": "Polygon",
        "coordinates": [
            [[west, south], [east, south], [east, north], [west, north], [west, south]]
        ],
    }


def geojson(path, features):
    listed = [
        {"type": "Feature", "geometry": geometry, "properties": values}
        for geometry, values in features
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": listed}))
    return path


def pixel_box(left, top, right, bottom):
    """A polygon in degrees over these 20 m pixels of a scene placed by `at`."""
    from pyproj import Transformer

    corners = [
        at() * point
        for point in ((left, top), (left, bottom), (right, bottom), (right, top), (left, top))
    ]
    ring = Transformer.from_crs(UTM, 4326, always_xy=True).itransform(corners)
    return {"type": "Polygon", "coordinates": [[list(point) for point in ring]]}
