"""A STAC item as a scene: which of its assets are which bands, and how they are calibrated."""

import json
from dataclasses import replace

from imgret.errors import SceneError
from imgret.io import remote
from imgret.io.dates import date_in_name
from imgret.io.listings import Folder
from imgret.scenes.calibration import calibrated, is_reflectance_already
from imgret.scenes.clouds import MASKS
from imgret.scenes.encodings import WITH_OFFSET, of_baseline
from imgret.scenes.given import Calibration
from imgret.scenes.header import read_header
from imgret.scenes.labels import mentions, role_of, sensor_of
from imgret.scenes.levels import levels_of
from imgret.scenes.model import Band, Product, Scaling, Scene
from imgret.scenes.products.band_files import OpenedBands, open_band_files, preference
from imgret.scenes.products.landsat import calibrated_by_mtl
from imgret.scenes.products.raster import SUFFIXES
from imgret.scenes.products.stac_items import (
    MALFORMED,
    Json,
    found_item_product,
    item_time,
    read_item,
)
from imgret.scenes.products.stacks import named_stack
from imgret.scenes.products.versions import Version, landsat_version, sentinel_2_version
from imgret.scenes.sensors import LANDSATS, SENTINEL_2, TEN_THOUSANDTH, Sensor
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
    names = [f"{name} {platform}", str(properties.get("constellation", ""))]
    sensor = sensor_of(names)
    day = date_in_name(item_time(item))

    opened = _open_assets(item["assets"], names, given)
    dtype = opened.header.dtype
    declared = opened.bands
    if sensor is SENTINEL_2 and dtype != "uint8" and not is_reflectance_already(declared, dtype):
        declared = _with_baseline_offset(declared, properties)
        declared = _with_earth_search_offset(declared, properties)
    elif sensor in LANDSATS:
        declared = _with_mtl(declared, item["assets"])
    version = _version(name, properties)
    scene = Scene(
        source=source,
        name=name,
        grid=opened.header.grid,
        bands=tuple(declared),
        date=day,
        sensor=_sensor_name(sensor, platform),
        cloud=opened.cloud,
        saturation=opened.saturation,
        sun_elevation=sun_elevation_in(properties),
        acquisition=version.acquisition or f"{item.get('collection')}/{name}/{day}",
        processing=version.processing,
        date_origin=_ORIGIN,
        given_names=opened.given_names,
    )
    return calibrated(scene, dtype, given, names)


def _version(name: str, properties: Json) -> Version:
    # Earth Search's and the Planetary Computer's key, and then Copernicus Data Space's.
    datastrip = properties.get("s2:datastrip_id") or properties.get("eopf:datastrip_id")
    if datastrip:
        return sentinel_2_version(properties.get("s2:product_uri") or name, datastrip)
    return landsat_version(name)


def _sensor_name(sensor: Sensor | None, platform: str) -> str | None:
    """The name that the same scene has as a SAFE or with an MTL: sentinel-2, but landsat-8."""
    if platform and sensor is not SENTINEL_2:
        return platform.lower().replace("_", "-")
    return sensor.name if sensor else None


def _open_assets(assets: Json, names: list[str], given: Calibration) -> OpenedBands:
    """Open the one-band assets or, if there are none, the asset with the most bands."""
    sensor = sensor_of(names)
    by_role = _assets_by_role(assets, sensor)
    if not by_role.keys() - MASKS:
        return _open_stack(_largest_stack(assets), names, given)
    paths = {role: asset["href"] for role, asset in by_role.items()}
    opened = open_band_files(paths, given.kept(sensor))
    bands = []
    for band in opened.bands:
        descriptions = _band_descriptions(by_role[band.role])
        bands.append(_as_described(band, descriptions[0]) if descriptions else band)
    return replace(opened, bands=bands)


def _open_stack(asset: Json, names: list[str], given: Calibration) -> OpenedBands:
    """Open one file of many bands. Those that the item does not name keep the file's labels."""
    header = read_header(asset["href"])
    bands = list(header.bands)
    for position, description in enumerate(_band_descriptions(asset)[: len(bands)]):
        label = _role(description, sensor_of(names)) or bands[position].role
        bands[position] = _as_described(replace(bands[position], role=label), description)
    labels = {position: band.role for position, band in enumerate(bands)}
    return named_stack(replace(header, bands=tuple(bands)), labels, names, given)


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

    Of such keys as B04_10m and B04_20m, the pixel size chooses. A key that is just the band's
    name beats any other variant, such as red-jp2.
    """
    ranked = []
    for key, asset in assets.items():
        descriptions = _band_descriptions(asset)
        if len(descriptions) > 1 or not _is_image(asset):
            continue
        mention = next(mentions(key), None)
        is_plain = mention is not None and not (mention.before or mention.after)
        by_key = role_of(mention.label if mention and is_plain else key, sensor)
        role = by_key or (descriptions and _role(descriptions[0], sensor))
        metres = mention.metres if mention else 0
        if role:
            ranked.append(
                ((bool(by_key), is_plain and not metres, preference(metres)), role, asset)
            )
    by_role: dict[str, Json] = {}
    for _, role, asset in sorted(ranked, key=lambda entry: entry[0], reverse=True):
        by_role.setdefault(role, asset)
    return {role: by_role[role] for _, role, _ in ranked}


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
    baseline = properties.get("s2:processing_baseline") or properties.get("processing:version")
    if not baseline or any(band.has_origin for band in bands):
        return bands
    scaling = of_baseline(float(baseline), f"processing baseline {baseline}")
    if scaling.offset and not WITH_OFFSET.fits(levels_of(bands)):
        return bands  # the catalogue has taken the offset off
    return [scaling.applied_to(band) for band in bands]


def _with_earth_search_offset(bands: list[Band], properties: Json) -> list[Band]:
    """Drop Sentinel-2's offset where Earth Search has already taken it off the numbers."""
    applied = properties.get("earthsearch:boa_offset_applied")
    if applied:
        reason = "earthsearch:boa_offset_applied says that the offset is already in the pixels"
    # Its "false" is sometimes wrong: https://github.com/Element84/earth-search/issues/71
    elif applied is False and bands[0].offset and not WITH_OFFSET.fits(levels_of(bands)):
        reason = "no offset, since it would make reflectance negative"
    else:
        return bands
    scaling = Scaling(TEN_THOUSANDTH, 0.0, f"{_ORIGIN}; {reason}")
    return [scaling.applied_to(band) for band in bands]


def _with_mtl(bands: list[Band], assets: Json) -> list[Band]:
    """Level 1 has no one scale for an item to declare: its MTL file has one for each band."""
    mtl = next((asset for key, asset in assets.items() if key.lower().startswith("mtl")), None)
    is_bare = not any(band.is_scaled for band in bands)
    is_band_files = len({band.path for band in bands}) == len(bands)
    return calibrated_by_mtl(bands, mtl["href"]) if mtl and is_bare and is_band_files else bands
