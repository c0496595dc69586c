"""Sentinel-2 L1C and L2A in the SAFE layout."""

import re
from dataclasses import replace

from defusedxml import ElementTree

from imgret.errors import SceneError
from imgret.io.dates import date_in_name
from imgret.io.files import fingerprint
from imgret.io.listings import Folder, read_bytes
from imgret.io.remote import base_name
from imgret.scenes.model import Calibration, Product, Scene
from imgret.scenes.products.band_files import assemble, needed
from imgret.scenes.sensors import SENTINEL_2, role_of, roles_of

_METADATA = ("MTD_MSIL1C.xml", "MTD_MSIL2A.xml")
_IMAGE = re.compile(r".*/IMG_DATA/.*_(B\d\d|B8A|SCL)(?:_(\d\d)m)?\.(?:jp2|tiff?)")
_PRODUCT_NAME = re.compile(r"(S2[A-D])_MSI(L1C|L2A)_(\d{8}T\d{6})_N(\d{4})_R\d+_(T\w{5})_(\d{8}T\d{6})")
_BAND_IDS = roles_of("B01 B02 B03 B04 B05 B06 B07 B08 B8A B09 B10 B11 B12".split())
# L2A holds most bands at several pixel sizes. 20 m is the archive's own, and four times cheaper than 10 m.
_PREFERENCE = {"60": 0, "10": 1, None: 1, "20": 2}


def claim(folder: Folder) -> list[Product]:
    metadata = next((name for name in _METADATA if name in folder.files), None)
    if not metadata:
        return []
    stamps = dict(folder.walk())
    return [
        Product(folder.source, "sentinel2", tuple(stamps), fingerprint([*stamps.values()]), f"{folder.path}/{metadata}")
    ]


def versions(product_name: str, datastrip: str) -> tuple[str, str]:
    """The acquisition and the processing that a product's name stands for.

    Where a datastrip ends, a tile comes as two halves with all but the same name. The minute at which each
    datastrip starts tells them apart.
    """
    match, start = _PRODUCT_NAME.search(product_name), re.search(r"_S\d{8}T\d{4}", datastrip)
    if not match:
        return "", ""
    return "_".join(match.group(1, 2, 3, 5)) + (start[0] if start else ""), "_".join(match.group(4, 6))


def open_scene(product: Product, given: Calibration) -> Scene:
    origin = base_name(product.metadata)
    try:
        elements = list(ElementTree.fromstring(read_bytes(product.metadata)).iter())
        texts = {element.tag.rpartition("}")[2]: (element.text or "").strip() for element in elements}
        quantum = float(
            texts.get("BOA_QUANTIFICATION_VALUE")
            or texts.get("L2A_BOA_QUANTIFICATION_VALUE")
            or texts["QUANTIFICATION_VALUE"]
        )
        scale = 1 / quantum
        offsets = {
            _BAND_IDS[int(element.attrib["band_id"])]: float(element.text) / quantum
            for element in elements
            if element.tag.endswith(("RADIO_ADD_OFFSET", "BOA_ADD_OFFSET"))
        }
        default_offset = -1000 / quantum if float(texts.get("PROCESSING_BASELINE") or 0) >= 4 else 0.0
    except (SyntaxError, ValueError, LookupError, TypeError, ZeroDivisionError) as error:
        raise SceneError(f"{origin} is damaged or incomplete ({error!r}). Download the product again") from error
    images = sorted(filter(None, map(_IMAGE.fullmatch, product.files)), key=lambda match: _PREFERENCE.get(match[2], 0))
    paths = {role_of(match[1], SENTINEL_2) or "scl": match[0] for match in images}
    header, bands, cloud = assemble(needed(paths, given.wanted))
    name = texts.get("PRODUCT_URI") or base_name(product.source)
    acquisition, processing = versions(name, "".join(element.get("datastripIdentifier", "") for element in elements))
    return Scene(
        product.source,
        name.removesuffix(".SAFE"),
        header.grid,
        tuple(
            replace(
                band,
                unit="reflectance",
                scale=scale,
                offset=offsets.get(band.role, default_offset),
                fill=0,
                origin=origin,
            )
            for band in bands
        ),
        date_in_name(texts.get("PRODUCT_START_TIME") or name),
        SENTINEL_2.name,
        cloud,
        acquisition,
        processing,
        origin,
    )
