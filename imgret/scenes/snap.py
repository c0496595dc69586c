"""ESA SNAP's GeoTIFFs, which name and scale their bands in a private tag that GDAL passes over."""

import logging
from dataclasses import replace
from typing import Any

from defusedxml import ElementTree

from imgret.errors import InputError
from imgret.io.dates import parse_date
from imgret.scenes.model import Band, Scaling

logger = logging.getLogger(__name__)

# It holds the product's BEAM-DIMAP header.
_DIMAP_TAG = 65000


def with_snap_metadata(
    path: str, bands: list[Band], tags: dict[str, str]
) -> tuple[list[Band], dict[str, str]]:
    """The bands and tags of a local TIFF, with all that SNAP has noted if it wrote the file."""
    import tifffile

    try:
        with tifffile.TiffFile(path) as file:
            text = file.pages.first.tags.valueof(_DIMAP_TAG)
        if not text:
            return bands, tags
        header = ElementTree.fromstring(text)
        return _described(bands, header), _tags(header) | tags
    except (SyntaxError, ValueError, TypeError, InputError) as error:
        logger.debug("%s has no header of SNAP's that can be read: %s", path, error)
        return bands, tags


def _described(bands: list[Band], header: Any) -> list[Band]:
    entries = header.findall("Image_Interpretation/Spectral_Band_Info")
    if len(entries) != len(bands):  # its BigTIFF writer leaves out computed bands
        entries = [entry for entry in entries if entry.findtext("VIRTUAL_BAND") != "true"]
    return [_band(band, entry) for band, entry in zip(bands, entries, strict=True)]


def _band(band: Band, entry: Any) -> Band:
    band = replace(band, role=entry.findtext("BAND_NAME", ""))
    if entry.findtext("NO_DATA_VALUE_USED") == "true":
        band = replace(band, fill=float(entry.findtext("NO_DATA_VALUE")))
    scale = float(entry.findtext("SCALING_FACTOR", "1"))
    offset = float(entry.findtext("SCALING_OFFSET", "0"))
    scaled = Scaling(scale, offset, "SNAP's header").applied_to(band)
    return scaled if scaled.is_scaled else band


def _tags(header: Any) -> dict[str, str]:
    tags = {"PRODUCT_ID": header.findtext("Dataset_Id/DATASET_NAME", "")}
    if start := header.findtext("Production/PRODUCT_SCENE_RASTER_START_TIME"):
        tags["PRODUCT_START_TIME"] = parse_date(start).isoformat()
    return tags
