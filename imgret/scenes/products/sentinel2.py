"""Sentinel-2 L1C and L2A in the SAFE layout."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from defusedxml import ElementTree

from imgret.errors import SceneError
from imgret.io.dates import date_in_name
from imgret.io.files import fingerprint
from imgret.io.listings import Folder, read_bytes
from imgret.io.remote import base_name
from imgret.scenes.encodings import OFFSET_BASELINE
from imgret.scenes.given import Calibration
from imgret.scenes.labels import role_of
from imgret.scenes.model import Band, Product, Scene
from imgret.scenes.products.band_files import open_band_files, preference
from imgret.scenes.products.versions import sentinel_2_version
from imgret.scenes.sensors import SENTINEL_2

_METADATA_NAMES = ("MTD_MSIL1C.xml", "MTD_MSIL2A.xml")
_GRANULE_METADATA = "MTD_TL.xml"
_MEAN_ZENITH = re.compile(rb"<Mean_Sun_Angle>\s*<ZENITH_ANGLE[^>]*>\s*(\d+\.?\d*)")
_IMAGE = re.compile(
    r".*/IMG_DATA/.*_(?P<label>B\d\d|B8A|SCL)(?:_(?P<metres>\d\d)m)?\.(?:jp2|tiff?)"
)
# The metadata numbers the bands from 0, in this order.
_ROLES_BY_BAND_ID = [SENTINEL_2.roles[n] for n in "1 2 3 4 5 6 7 8 8a 9 10 11 12".split()]
# What is added to the numbers from `OFFSET_BASELINE` on, for metadata that does not list it.
_ADDED_NUMBER = 1000


@dataclass(frozen=True)
class _Metadata:
    """What imgret takes from an MTD_MSIL*.xml file.

    Attributes:
        product_name: The product's own name; empty if it gives none.
        start_time: When sensing began; empty if it does not say.
        datastrip: The ids of its datastrips, joined.
        scale: Reflectance per stored number.
        offsets: The reflectance to add, by role.
        default_offset: The same for a role that is not listed.
    """

    product_name: str
    start_time: str
    datastrip: str
    scale: float
    offsets: Mapping[str, float]
    default_offset: float


def claim(folder: Folder) -> list[Product]:
    """The whole folder as one product, if it has a SAFE's metadata file."""
    metadata_name = next((name for name in _METADATA_NAMES if name in folder.files), None)
    if not metadata_name:
        return []
    stamps = dict(folder.walk())
    product = Product(
        source=folder.source,
        kind="sentinel2",
        files=tuple(stamps),
        stamp=fingerprint(list(stamps.values())),
        metadata=folder.path_of(metadata_name),
    )
    return [product]


def open_scene(product: Product, given: Calibration) -> Scene:
    """Open a product, calibrated by its metadata."""
    metadata_name = base_name(product.metadata)
    try:
        metadata = _read_metadata(product.metadata)
    except (SyntaxError, ValueError, LookupError, TypeError, ZeroDivisionError) as error:
        raise SceneError(
            f"{metadata_name} is damaged or incomplete ({error!r}). Download the product again"
        ) from error
    opened = open_band_files(_paths_by_role(product.files), given.kept(SENTINEL_2))
    name = metadata.product_name or base_name(product.source)
    version = sentinel_2_version(name, metadata.datastrip)
    return Scene(
        source=product.source,
        name=name.removesuffix(".SAFE"),
        grid=opened.header.grid,
        bands=tuple(_calibrated(band, metadata, metadata_name) for band in opened.bands),
        date=date_in_name(metadata.start_time or name),
        sensor=SENTINEL_2.name,
        cloud=opened.cloud,
        sun_elevation=_sun_elevation(product.files),
        acquisition=version.acquisition,
        processing=version.processing,
        date_origin=metadata_name,
    )


def _read_metadata(path: str) -> _Metadata:
    elements = list(ElementTree.fromstring(read_bytes(path)).iter())
    # By tag, without its {namespace}.
    texts = {element.tag.rpartition("}")[2]: (element.text or "").strip() for element in elements}
    # The stored number that stands for a reflectance of 1.
    quantification = float(
        texts.get("BOA_QUANTIFICATION_VALUE")
        or texts.get("L2A_BOA_QUANTIFICATION_VALUE")
        or texts["QUANTIFICATION_VALUE"]
    )
    offsets = {}
    for element in elements:
        if element.tag.endswith(("RADIO_ADD_OFFSET", "BOA_ADD_OFFSET")):
            role = _ROLES_BY_BAND_ID[int(element.attrib["band_id"])]
            offsets[role] = float(element.text) / quantification
    has_offset = float(texts.get("PROCESSING_BASELINE") or 0) >= OFFSET_BASELINE
    return _Metadata(
        product_name=texts.get("PRODUCT_URI", ""),
        start_time=texts.get("PRODUCT_START_TIME", ""),
        datastrip="".join(element.get("datastripIdentifier", "") for element in elements),
        scale=1 / quantification,
        offsets=offsets,
        default_offset=-_ADDED_NUMBER / quantification if has_offset else 0.0,
    )


def _sun_elevation(paths: Iterable[str]) -> float | None:
    """From the granule's metadata, which a download may lack."""
    for path in paths:
        # A search spares parsing its large grids of angles.
        if path.endswith(_GRANULE_METADATA) and (match := _MEAN_ZENITH.search(read_bytes(path))):
            return 90 - float(match[1])
    return None


def _paths_by_role(paths: Iterable[str]) -> dict[str, str]:
    images = [match for path in paths if (match := _IMAGE.fullmatch(path))]
    images.sort(key=lambda image: preference(int(image["metres"] or 0)))
    # The last image of a role, which is the most preferred, is kept.
    return {role_of(image["label"], SENTINEL_2) or "scl": image.string for image in images}


def _calibrated(band: Band, metadata: _Metadata, origin: str) -> Band:
    return replace(
        band,
        unit="reflectance",
        scale=metadata.scale,
        offset=metadata.offsets.get(band.role, metadata.default_offset),
        fill=0,
        origin=origin,
    )
