"""STAC items as products: which files or URLs an item's assets stand for."""

import json
import logging
import os
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from imgret.errors import SceneError
from imgret.io import remote
from imgret.io.files import fingerprint
from imgret.io.listings import Folder, file_stamp, read_bytes, read_head
from imgret.scenes.model import Product
from imgret.scenes.products.raster import SUFFIXES

logger = logging.getLogger(__name__)

Json = dict[str, Any]
# What using JSON of the wrong structure raises.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def item_time(item: Json) -> str:
    """The time of an item or the start of its period, as it is written; empty if it has none."""
    properties = item["properties"]
    return properties.get("datetime") or properties.get("start_datetime") or ""


def read_item(path: str) -> Json | None:
    """The STAC item in a file, or None if the file is anything else."""
    if not path.lower().endswith(".json") or b'"Feature"' not in read_head(path):
        return None
    try:
        item = json.loads(read_bytes(path))
        return item if _is_item(item) else None
    except (*MALFORMED, SceneError):
        logger.debug("Passing over %s, which is no STAC item", remote.base_name(path))
        return None


def _is_item(document: Json) -> bool:
    hrefs = [asset["href"] for asset in document["assets"].values()]
    return (
        all(isinstance(text, str) for text in (document["id"], *hrefs))
        and "stac_version" in document
        and document["type"] == "Feature"
    )


def is_only_item(location: str) -> bool:
    """Whether this is a local file with an item, and no other item lies beside it."""
    if remote.is_remote(location) or not read_item(location):
        return False
    beside = map(str, Path(location).parent.glob("*.json"))
    return not any(read_item(path) for path in beside if path != location)


def found_item_product(folder: Folder, name: str, item: Json, *, alone: bool) -> Product:
    """The product of an item that was merely found in a folder.

    It has only the assets that lie beside it, so it never sends imgret to a URL. `alone` says
    whether it is the folder's only item.
    """
    assets = {}
    asset_names = set()
    for key, asset in item["assets"].items():
        asset_name = remote.base_name(asset["href"])
        if asset_name not in folder.files:
            continue
        path = folder.path_of(asset_name)
        if not remote.is_remote(asset["href"]) or _may_be_copy(path, item, alone=alone):
            assets[key] = asset | {"href": path}
            asset_names.add(asset_name)
    # Sentinel-2's preview is claimed too, or it would become a scene of its own.
    previews = [file for file in folder.files if file.endswith("_PVI.tif")]
    names = [name, *sorted(asset_names), *previews]
    problem = ""
    if not any(file.lower().endswith(SUFFIXES) for file in asset_names):
        problem = "its images are not beside it. Name the item itself as a source to fetch them"
    return Product(
        source=folder.source_of(name),
        kind="stac",
        files=tuple(folder.path_of(file) for file in names),
        stamp=fingerprint([folder.files[file] for file in names]),
        metadata=json.dumps(item | {"assets": assets}),
        problem=problem,
    )


def item_product(item: Json, location: str, *, alone: bool) -> Product:
    """The product of an item that the user named, or reached through a catalogue that they named.

    It has every asset that is a URL or a file on disk. `alone` says whether it is the only item
    in its folder.
    """
    assets = {}
    stamps = []
    for key, asset in item["assets"].items():
        href = _asset_location(asset["href"], item, location, alone=alone)
        if remote.is_remote(href):
            stamps.append(href)
        elif not href.startswith("/vsi") and os.path.isfile(href):
            stamps.append(file_stamp(href))
        else:
            logger.debug("Leaving out the asset %s of %s: it cannot be reached", key, item["id"])
            continue
        assets[key] = asset | {"href": href}
    times = item["properties"]
    return Product(
        source=location,
        kind="stac",
        files=tuple(asset["href"] for asset in assets.values()),
        stamp=fingerprint(item["id"], times.get("updated"), times.get("datetime"), stamps),
        metadata=json.dumps(item | {"assets": assets, "links": []}),
    )


def _may_be_copy(path: str, item: Json, *, alone: bool) -> bool:
    """Whether a file that has the name of a remote asset can be taken for a download of it.

    Every scene has a B04.tif, so the item must be alone in its folder or the path must hold its id.
    """
    return alone or item["id"] in path


def _asset_location(href: str, item: Json, item_location: str, *, alone: bool) -> str:
    """Where to read an asset: at its href, or in a copy of it beside a local item."""
    if not remote.is_remote(href):
        return _resolved(href, item_location)
    if not remote.is_remote(item_location):
        copy = _resolved(remote.base_name(href), item_location)
        if _may_be_copy(copy, item, alone=alone) and os.path.isfile(copy):
            return copy
    return href


def _resolved(href: str, item_location: str) -> str:
    """Resolve a relative href. It is empty where an item on the web names a local file."""
    if remote.is_s3(item_location):
        # urljoin resolves nothing against a scheme that it does not know.
        as_http = "http" + item_location.removeprefix("s3")
        return "s3" + urljoin(as_http, href).removeprefix("http")
    if remote.is_remote(item_location):
        url = urljoin(item_location, href)
        return url if remote.is_remote(url) else ""
    folder = os.path.dirname(item_location)
    return os.path.normpath(os.path.join(folder, href.removeprefix("file://")))
