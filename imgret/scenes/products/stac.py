"""A STAC item as a scene: which of its assets are which bands, and how they are calibrated."""

import json
from dataclasses import replace

from imgret.errors import SceneError
from imgret.io import remote
from imgret.io.dates import date_in_name
from imgret.io.listings import Folder
from imgret.scenes.calibration import (
    Scaling,
    baseline_scaling,
    calibrate,
    contradicts_offset,
    darkest_number,
    with_options,
)
from imgret.scenes.header import read_header
from imgret.scenes.model import Band, Calibration, Product, Scene
from imgret.scenes.products.band_files import MASKS, OpenedBands, open_band_files
from imgret.scenes.products.raster import SUFFIXES
from imgret.scenes.products.stac_items import (
    MALFORMED,
    Json,
    found_item_product,
    item_time,
    read_item,
)
from imgret.scenes.products.versions import Version, landsat_version, sentinel_2_version
from imgret.scenes.sensors import SENTINEL_2, TEN_THOUSANDTH, Sensor, role_of, sensor_of
from imgret.scenes.sun_angles import sun_elevation_in

_ORIGIN = "the STAC item"
# An asset lists its bands in two extensions of STAC 1.0, or in the `bands` of 1.1.
_BAND_LISTS = ("eo:bands", "raster:bands", "bands")
# In STAC 1.1, what all its bands share may stand on the asset itself.
_SHARED_FIELDS = ("nodata", "raster:scale", "raster:offset", "eo:common_name")
_PREVIEW_ROLES = {"thumbnail", "overview"}


def claim(folder: Folder) -> list[Product]:
    """A product for each item in a folder, with the images that lie beside it."""
    items = {name: item for name in folder.files if (item := read_item(folder.path_of(name)))}
    alone = len(items) == 1
    return [found_item_product(folder, name, item, alone=alone) for name, item in items.items()]


def open_scene(product: Product, given: Calibration) -> Scene:
    """Open an item's images, calibrated by the item where it declares a scale."""
    try:
        return _scene(product.source, json.loads(product.metadata), given)
    except MALFORMED as error:
        raise SceneError(f"it is not a whole STAC item ({error!r}). Download it again") from error


def _scene(source: str, item: Json, given: Calibration) -> Scene:
    properties = item["properties"]
    name = str(item["id"])
    platform = str(properties.get("platform") or "")
    sensor = sensor_of(f"{name} {platform} {properties.get('constellation', '')}")
    day = date_in_name(item_time(item))

    opened = _open_assets(item["assets"], sensor, given.wanted)
    dtype = opened.header.dtype
    declared = opened.bands
    if sensor is SENTINEL_2 and dtype == "uint16":
        declared = _with_baseline_offset(declared, properties)
        declared = _with_earth_search_offset(declared, properties)
    # The user's overrides come last, so that they change the numbers but not what the bands are.
    bands = calibrate(declared, dtype, sensor, replace(given, overrides=False), name, day)
    if given.overrides:
        bands = tuple(with_options(band, given) for band in bands)

    version = _version(name, properties)
    return Scene(
        source=source,
        name=name,
        grid=opened.header.grid,
        bands=bands,
        date=day,
        sensor=_sensor_name(sensor, platform),
        cloud=opened.cloud,
        saturation=opened.saturation,
        sun_elevation=sun_elevation_in(properties),
        acquisition=version.acquisition or f"{item.get('collection')}/{name}/{day}",
        processing=version.processing,
        date_origin=_ORIGIN,
    )


def _version(name: str, properties: Json) -> Version:
    datastrip = properties.get("s2:datastrip_id")
    if datastrip:
        return sentinel_2_version(properties.get("s2:product_uri") or name, datastrip)
    return landsat_version(name)


def _sensor_name(sensor: Sensor | None, platform: str) -> str | None:
    """The name that the same scene has as a SAFE or with an MTL: sentinel-2, but landsat-8."""
    if platform and sensor is not SENTINEL_2:
        return platform.lower().replace("_", "-")
    return sensor.name if sensor else None


def _open_assets(assets: Json, sensor: Sensor | None, wanted: tuple[str, ...]) -> OpenedBands:
    """Open the one-band assets or, if there are none, the asset with the most bands."""
    by_role = _assets_by_role(assets, sensor)
    if not by_role.keys() - MASKS:
        return _open_stack(_largest_stack(assets), sensor)
    opened = open_band_files({role: asset["href"] for role, asset in by_role.items()}, wanted)
    bands = []
    for band in opened.bands:
        descriptions = _band_descriptions(by_role[band.role])
        bands.append(_as_described(band, descriptions[0]) if descriptions else band)
    return replace(opened, bands=bands)


def _open_stack(asset: Json, sensor: Sensor | None) -> OpenedBands:
    """Open one file of many bands. If the item does not describe them, their colours name them."""
    header = read_header(asset["href"])
    by_role = {}
    for number, description in enumerate(_band_descriptions(asset), 1):
        by_role[_role(description, sensor) or f"band{number}"] = description
    if not by_role:
        for number, colour in enumerate(header.colours, 1):
            by_role[role_of(colour) or f"band{number}"] = {}
    bands = [
        _as_described(replace(band, role=role), by_role[role])
        for band, role in zip(header.bands, by_role, strict=False)
    ]
    return OpenedBands(header, bands)


def _band_descriptions(asset: Json) -> list[Json]:
    """All that an asset says of each of its bands, under keys without an extension's prefix."""
    band_lists = [asset.get(key) or [] for key in _BAND_LISTS]
    shared = {key: asset[key] for key in _SHARED_FIELDS if key in asset}
    count = max(map(len, band_lists))
    if shared and not count:
        count = 1
    merged = [dict(shared) for _ in range(count)]
    for band_list in band_lists:
        for description, fields in zip(merged, band_list, strict=False):
            description.update(fields)
    return [
        {key.rpartition(":")[2]: value for key, value in description.items()}
        for description in merged
    ]


def _role(description: Json, sensor: Sensor | None) -> str | None:
    by_name = role_of(str(description.get("name", "")), sensor)
    return by_name or role_of(str(description.get("common_name", "")))


def _assets_by_role(assets: Json, sensor: Sensor | None) -> dict[str, Json]:
    """The one-band assets.

    A key that is just the band's name beats its variants, such as red-jp2 and red_60m.
    """
    by_key: dict[str, Json] = {}
    variants: dict[str, Json] = {}
    for key, asset in assets.items():
        descriptions = _band_descriptions(asset)
        if len(descriptions) > 1 or not _is_image(asset):
            continue
        role = key.lower() if key.lower() in MASKS else role_of(key, sensor)
        if role:
            by_key.setdefault(role, asset)
        elif descriptions and (role := _role(descriptions[0], sensor)):
            variants.setdefault(role, asset)
    return variants | by_key


def _is_image(asset: Json) -> bool:
    if _PREVIEW_ROLES.intersection(asset.get("roles") or []):
        return False
    has_raster_suffix = remote.base_name(asset["href"]).lower().endswith(SUFFIXES)
    return has_raster_suffix or "image/" in asset.get("type", "")


def _largest_stack(assets: Json) -> Json:
    images: list[Json] = [
        asset
        for key, asset in assets.items()
        if _is_image(asset) and key.lower() not in (*MASKS, "thumbnail")
    ]
    if not images:
        raise SceneError("the item has no image that can be reached. Download its assets beside it")
    return max(images, key=lambda asset: len(_band_descriptions(asset)))


def _as_described(band: Band, description: Json) -> Band:
    """The item's numbers replace the file's, so that a scale declared in both is applied once."""
    nodata = description.get("nodata")
    if band.fill is None and isinstance(nodata, int | float):
        band = replace(band, fill=float(nodata))
    if "scale" in description or "offset" in description:
        scale = float(description.get("scale", 1))
        offset = float(description.get("offset", 0))
        band = Scaling(scale, offset, _ORIGIN).applied_to(band)
    return band


def _with_baseline_offset(bands: list[Band], properties: Json) -> list[Band]:
    """Scale Sentinel-2 bands by their processing baseline, if nothing else has."""
    baseline = properties.get("s2:processing_baseline")
    if not baseline or any(band.has_origin for band in bands):
        return bands
    scaling = baseline_scaling(float(baseline), f"processing baseline {baseline}")
    return [scaling.applied_to(band) for band in bands]


def _with_earth_search_offset(bands: list[Band], properties: Json) -> list[Band]:
    """Drop Sentinel-2's offset where Earth Search has already taken it off the numbers."""
    applied = properties.get("earthsearch:boa_offset_applied")
    if applied:
        reason = "earthsearch:boa_offset_applied says that the offset is already in the pixels"
    # Its "false" is sometimes wrong: https://github.com/Element84/earth-search/issues/71
    elif applied is False and bands[0].offset and contradicts_offset(darkest_number(bands)):
        reason = "no offset, since it would make reflectance negative"
    else:
        return bands
    scaling = Scaling(TEN_THOUSANDTH, 0.0, f"{_ORIGIN}; {reason}")
    return [scaling.applied_to(band) for band in bands]
