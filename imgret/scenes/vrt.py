"""Checking a VRT before GDAL sees it, since a VRT can send GDAL to any file or URL."""

import os
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from imgret.errors import SceneError
from imgret.scenes import signatures

# A VRT is parsed whole, so its size is bounded.
MAX_BYTES = 16 << 20

# The elements of a plain stack or mosaic. Any other is refused.
_PLAIN_TAGS = frozenset(
    """
    VRTDataset SRS GeoTransform Metadata MDI VRTRasterBand ColorInterp NoDataValue Description
    Offset Scale UnitType SimpleSource ComplexSource SourceFilename SourceBand SourceProperties
    SrcRect DstRect NODATA UseMaskBand ScaleOffset ScaleRatio ColorTable Entry CategoryNames
    Category Histograms HistItem HistMin HistMax BucketCount IncludeOutOfRange Approximate
    HistCounts OverviewList
    """.lower().split()
)
# These could name a file, or another kind of VRT, out of sight of the check on elements.
_REFUSED_ATTRIBUTES = {"subclass", "sourcefilename", "sourcedataset", "srs", "projection"}
_REFUSAL = (
    "imgret reads a VRT only if it just stacks or mosaics the GeoTIFF or JPEG 2000 files of its "
    "own folder. Convert it with gdal_translate"
)


def is_vrt(path: str) -> bool:
    """Whether a file is named as a VRT. No other file is opened as one."""
    return path.lower().endswith(".vrt")


def sources(path: str) -> list[str]:
    """The real paths of the files behind a VRT.

    Raises:
        SceneError: It does more than stack or mosaic TIFF and JPEG 2000 files that lie at or below
            its folder.
    """
    elements = _elements(path)
    folder = os.path.dirname(os.path.realpath(path))
    found = set()
    for element in elements:
        if not _is_plain(element):
            raise SceneError(_REFUSAL)
        if element.tag.lower() == "sourcefilename":
            found.add(_checked_source(element, folder))
    return sorted(found)


def _elements(path: str) -> list[Element]:
    try:
        if os.path.getsize(path) > MAX_BYTES:
            raise SceneError(_REFUSAL)
        return list(ElementTree.parse(path, forbid_dtd=True).iter())
    except (OSError, ValueError, SyntaxError) as error:
        raise SceneError(_REFUSAL) from error


def _attributes(element: Element) -> dict[str, str]:
    return {name.lower(): value for name, value in element.attrib.items()}


def _is_plain(element: Element) -> bool:
    attributes = _attributes(element)
    return (
        element.tag.lower() in _PLAIN_TAGS
        and _REFUSED_ATTRIBUTES.isdisjoint(attributes)
        and attributes.get("domain", "").upper() != "OVERVIEWS"
    )


def _checked_source(element: Element, folder: str) -> str:
    name = element.text or ""
    # GDAL reads a URL or a driver's prefix in a name with ":", and an inline VRT in one with "<".
    if ":" in name or "<" in name:
        raise SceneError(_REFUSAL)
    # GDAL would look for any other name in the working directory.
    if not (os.path.isabs(name) or _attributes(element).get("relativetovrt") == "1"):
        raise SceneError(_REFUSAL)
    source = os.path.realpath(os.path.join(folder, name))
    if not source.startswith(folder + os.sep) or is_vrt(source):
        raise SceneError(_REFUSAL)
    if signatures.of_file(source) not in signatures.TIFF + signatures.JPEG_2000:
        raise SceneError(_REFUSAL)
    return source
