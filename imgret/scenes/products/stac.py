"""A STAC item as a scene."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from imgret.errors import SceneError
from imgret.io import remote
from imgret.io.dates import date_in_name
from imgret.io.files import fingerprint
from imgret.io.listings import Folder, file_stamp, read_bytes, read_head
from imgret.scenes.calibration import (
    SENTINEL_2_OFFSET,
    calibrate,
    contradicts_offset,
    darkest,
    with_options,
)
from imgret.scenes.header import read_header
from imgret.scenes.model import Band, Calibration, Product, Scene
from imgret.scenes.products import landsat, sentinel2
from imgret.scenes.products.band_files import CLOUD_MASKS, assemble, needed
from imgret.scenes.products.raster import SUFFIXES
from imgret.scenes.sensors import SENTINEL_2, Sensor, role_of, sensor_of

Json = dict[str, Any]
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def claim(folder: Folder) -> list[Product]:
    """Items that lie beside their images. One that was merely found never sends imgret to a URL."""
    items = {name: item for name in folder.files if (item := _read_item(f"{folder.path}/{name}"))}
    products = []
    for name, item in items.items():
        beside = {
            key: file
            for key, asset in item["assets"].items()
            if (file := remote.base_name(asset["href"])) in folder.files
            and (len(items) == 1 or not remote.is_remote(asset["href"]) or item["id"] in f"{folder.path}/{file}")
        }
        assets = {key: item["assets"][key] | {"href": f"{folder.path}/{file}"} for key, file in beside.items()}
        files = [name, *sorted({*beside.values()}), *(file for file in folder.files if file.endswith("_PVI.tif"))]
        product = Product(
            f"{folder.source}/{name}",
            "stac",
            tuple(f"{folder.path}/{file}" for file in files),
            fingerprint([folder.files[file] for file in files]),
            json.dumps(item | {"assets": assets}),
        )
        if not any(file.lower().endswith(SUFFIXES) for file in beside.values()):
            problem = "its images are not beside it. Name the item itself as a source to fetch them"
            product = replace(product, problem=problem)
        products.append(product)
    return products


def _read_item(path: str) -> Json | None:
    if not path.lower().endswith(".json") or b'"Feature"' not in read_head(path):
        return None
    try:
        item = json.loads(read_bytes(path))
        whole = all(isinstance(text, str) for text in (item["id"], *(a["href"] for a in item["assets"].values())))
        return item if whole and "stac_version" in item and item["type"] == "Feature" else None
    except (*MALFORMED, SceneError):
        return None


def item_product(item: Json, location: str, *, alone: bool) -> Product:
    """An item that the user named, or reached through a catalogue that they named.

    Every scene has a B04.tif, so a local file stands in for a remote one only if the item is `alone` in its
    folder or the path holds its id.
    """
    assets, stamps = {}, []
    for key, asset in item["assets"].items():
        href = asset["href"]
        if not remote.is_remote(href):
            href = _beside(location, href)
        elif not remote.is_remote(location):
            copy = _beside(location, remote.base_name(href))
            href = copy if (alone or item["id"] in copy) and os.path.isfile(copy) else href
        if remote.is_remote(href) or (not href.startswith("/vsi") and os.path.isfile(href)):
            assets[key] = asset | {"href": href}
            stamps.append(href if remote.is_remote(href) else file_stamp(href))
    properties = item["properties"]
    stamp = fingerprint(item["id"], properties.get("updated"), properties.get("datetime"), stamps)
    files = tuple(asset["href"] for asset in assets.values())
    return Product(location, "stac", files, stamp, json.dumps(item | {"assets": assets, "links": []}))


def is_only_item(location: str) -> bool:
    """Whether this file is an item, and no other lies beside it."""
    if remote.is_remote(location):
        return False
    others = (str(path) for path in Path(location).parent.glob("*.json") if str(path) != location)
    return bool(_read_item(location)) and not any(map(_read_item, others))


def _beside(location: str, href: str) -> str:
    """Resolve a relative href. A remote item can name only remote files."""
    if location.startswith("s3://"):
        return "s3" + urljoin(f"http{location[2:]}", href).removeprefix("http")
    if remote.is_remote(location):
        return url if remote.is_remote(url := urljoin(location, href)) else ""
    return os.path.normpath(os.path.join(os.path.dirname(location), href.removeprefix("file://")))


def open_scene(product: Product, given: Calibration) -> Scene:
    try:
        return _open_item(product.source, json.loads(product.metadata), given)
    except MALFORMED as error:
        raise SceneError(f"it is not a whole STAC item ({error!r}). Download it again") from error


def _open_item(source: str, item: Json, given: Calibration) -> Scene:
    properties, name = item["properties"], str(item["id"])
    platform = str(properties.get("platform") or "")
    sensor = sensor_of(f"{name} {platform} {properties.get('constellation', '')}")
    day = date_in_name(properties.get("datetime") or properties.get("start_datetime") or "")
    assets = _assets_by_role(item["assets"], sensor)
    if assets.keys() - {*CLOUD_MASKS}:
        header, bands, cloud = assemble(needed({role: asset["href"] for role, asset in assets.items()}, given.wanted))
        described = {role: (_band_objects(asset) or [{}])[0] for role, asset in assets.items()}
    else:
        stack = _stack(item["assets"])
        header, cloud = read_header(stack["href"]), None
        described = {
            _role(band, sensor) or f"band{number}": band for number, band in enumerate(_band_objects(stack), 1)
        }
        described = described or {role_of(c) or f"band{number}": {} for number, c in enumerate(header.colours, 1)}
        bands = [replace(band, role=role) for band, role in zip(header.bands, described, strict=False)]
    bands = [_as_declared(band, described[band.role]) for band in bands]
    if sensor is SENTINEL_2 and header.dtype == "uint16":
        bands = _with_sentinel_2_offset(bands, properties)
    bands = list(calibrate(bands, header.dtype, sensor, replace(given, overrides=False), name, day))
    acquisition, processing = landsat.versions(name)
    if datastrip := properties.get("s2:datastrip_id"):
        acquisition, processing = sentinel2.versions(properties.get("s2:product_uri") or name, datastrip)
    return Scene(
        source,
        name,
        header.grid,
        tuple(with_options(band, given) if given.overrides else band for band in bands),
        day,
        SENTINEL_2.name
        if sensor is SENTINEL_2
        else platform.lower().replace("_", "-") or (sensor.name if sensor else None),
        cloud,
        acquisition or f"{item.get('collection')}/{name}/{day}",
        processing,
        "the STAC item",
    )


def _band_objects(asset: Json) -> list[Json]:
    """One description a band, from the `bands` of STAC 1.1 or the two extensions of 1.0."""
    lists = [asset.get(key) or [] for key in ("eo:bands", "raster:bands", "bands")]
    shared = {key: asset[key] for key in ("nodata", "raster:scale", "raster:offset", "eo:common_name") if key in asset}
    merged = [dict(shared) for _ in range(max(*map(len, lists), bool(shared)))]
    for bands in lists:
        for target, band in zip(merged, bands, strict=False):
            target.update(band)
    return [{key.rpartition(":")[2]: value for key, value in band.items()} for band in merged]


def _role(band: Json, sensor: Sensor | None) -> str | None:
    return role_of(str(band.get("name", "")), sensor) or role_of(str(band.get("common_name", "")))


def _assets_by_role(assets: Json, sensor: Sensor | None) -> dict[str, Json]:
    """The one-band assets. A key that is just the band's name beats its variants, such as red-jp2 and red_60m."""
    exact, variants = {}, {}  # type: tuple[dict[str, Json], dict[str, Json]]
    for key, asset in assets.items():
        bands = _band_objects(asset)
        if len(bands) > 1 or not _is_image(asset):
            continue
        if role := key.lower() if key.lower() in CLOUD_MASKS else role_of(key, sensor):
            exact.setdefault(role, asset)
        elif bands and (role := _role(bands[0], sensor)):
            variants.setdefault(role, asset)
    return variants | exact


def _is_image(asset: Json) -> bool:
    preview = {"thumbnail", "overview"}.intersection(asset.get("roles") or [])
    return not preview and (
        remote.base_name(asset["href"]).lower().endswith(SUFFIXES) or "image/" in asset.get("type", "")
    )


def _stack(assets: Json) -> Json:
    images = [
        asset for key, asset in assets.items() if _is_image(asset) and key.lower() not in (*CLOUD_MASKS, "thumbnail")
    ]
    if not images:
        raise SceneError("the item has no image that can be reached. Download its assets beside it")
    return dict(max(images, key=lambda asset: len(_band_objects(asset))))


def _as_declared(band: Band, described: Json) -> Band:
    """The item's numbers replace the file's, so that a scale declared in both is applied once."""
    if band.fill is None and isinstance(described.get("nodata"), int | float):
        band = replace(band, fill=float(described["nodata"]))
    if "scale" in described or "offset" in described:
        scale, offset = float(described.get("scale", 1)), float(described.get("offset", 0))
        band = replace(band, scale=scale, offset=offset, origin="the STAC item")
    return band


def _with_sentinel_2_offset(bands: list[Band], properties: Json) -> list[Band]:
    baseline = properties.get("s2:processing_baseline")
    if baseline and all(band.origin == Band.origin for band in bands):
        offset = SENTINEL_2_OFFSET if float(baseline) >= 4 else 0.0
        bands = [replace(band, scale=1e-4, offset=offset, origin=f"processing baseline {baseline}") for band in bands]
    applied = properties.get("earthsearch:boa_offset_applied")
    if applied:
        reason = "earthsearch:boa_offset_applied says that the offset is already in the pixels"
    # Earth Search's "false" is sometimes wrong: https://github.com/Element84/earth-search/issues/71
    elif applied is False and bands[0].offset and contradicts_offset(darkest(bands)):
        reason = "no offset, since it would make reflectance negative"
    else:
        return bands
    return [replace(band, scale=1e-4, offset=0.0, origin=f"the STAC item; {reason}") for band in bands]
