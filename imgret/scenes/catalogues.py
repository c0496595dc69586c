"""The items of a STAC item file, a static catalogue or an API search.

pystac and pystac-client are imported when first used, since most sources are not STAC.
"""

import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from imgret.errors import SceneError
from imgret.io import remote
from imgret.io.listings import read_bytes
from imgret.scenes.model import Product
from imgret.scenes.products.stac_items import MALFORMED, Json, is_only_item, item_product, item_time

if TYPE_CHECKING:
    from pystac_client import Client
    from shapely.geometry.base import BaseGeometry

logger = logging.getLogger(__name__)

# Every item is held in memory before any is ingested, so their number is bounded.
MAX_ITEMS = 100_000
# The items asked for in one request to an API.
PAGE_SIZE = 100


@dataclass(frozen=True)
class Selection:
    """Which scenes to take.

    Attributes:
        area: Take those that meet this area, in degrees.
        after: The first day to take.
        before: The last day to take.
        collections: The STAC collections to take from.
        max_cloud: The most cloud to accept, as the percentage that a catalogue gives for a scene.
    """

    area: "BaseGeometry | None" = None
    after: date | None = None
    before: date | None = None
    collections: tuple[str, ...] = ()
    max_cloud: float | None = None

    def takes_date(self, day: date | None) -> bool:
        """Whether to take a scene of this day. An undated one is taken only if no day is set."""
        if day is None:
            return not (self.after or self.before)
        return (self.after or date.min) <= day <= (self.before or date.max)


class _Found(NamedTuple):
    """An item, and the location that becomes its source."""

    item: Json
    location: str


def stac_products(location: str, selection: Selection) -> list[Product]:
    """A product for each selected item of a STAC file, static catalogue or API."""
    import pystac
    from pystac_client.errors import ClientTypeError
    from pystac_client.exceptions import APIError
    from pystac_client.warnings import DoesNotConformTo

    try:
        return _selected_products(location, selection)
    except (APIError, OSError) as error:
        raise SceneError(
            f"the STAC catalogue did not answer ({error}). Check the URL and the network"
        ) from error
    except (ClientTypeError, DoesNotConformTo) as error:
        raise SceneError("it offers no STAC item search. Give the URL of the API's root") from error
    except (*MALFORMED, pystac.STACError, pystac.STACTypeError) as error:
        if isinstance(error.__cause__, SceneError):  # pystac wraps whatever a linked file raises
            raise error.__cause__ from None
        raise SceneError(
            f"it is neither a raster nor a whole STAC item or catalogue ({error!r}). "
            "Check the source"
        ) from error


def _selected_products(location: str, selection: Selection) -> list[Product]:
    alone = is_only_item(location)
    products = []
    for found in _items(location, selection):
        if _is_selected(found.item, selection):
            products.append(item_product(found.item, found.location, alone=alone))
        if len(products) > MAX_ITEMS:
            raise SceneError(
                f"more than {MAX_ITEMS:,} items match. Narrow --bbox, --after and --before"
            )
    return products


def _items(location: str, selection: Selection) -> Iterator[_Found]:
    document = json.loads(read_bytes(location))
    if document.get("type") == "Feature":
        yield _Found(document, location)
    elif document.get("type") == "FeatureCollection":
        for item in document["features"]:
            yield _Found(item, f"{location}#{item['id']}")
    elif any(link.get("rel") == "search" for link in document["links"]):
        yield from _search_api(location, selection)
    else:
        yield from _walk_catalogue(location)


def _walk_catalogue(location: str) -> Iterator[_Found]:
    import pystac

    class GuardedReader(pystac.StacIO):
        """Reads with imgret's retries and limits. A remote catalogue can link to no local file."""

        def read_text(self, source: object, *_: object, **__: object) -> str:
            href = str(source.get_absolute_href() if isinstance(source, pystac.Link) else source)
            turns_local = remote.is_remote(location) and not remote.is_remote(href)
            if href.startswith("/vsi") or turns_local:
                raise SceneError(
                    f"it links to {href}, which imgret does not follow. Correct the catalogue"
                )
            return read_bytes(href).decode()

        def write_text(self, *_: object, **__: object) -> None:
            raise NotImplementedError

    catalogue = pystac.Catalog.from_file(location, stac_io=GuardedReader())
    for item in catalogue.get_items(recursive=True):
        yield _Found(item.to_dict(transform_hrefs=False), item.get_self_href() or location)


def _search_api(url: str, selection: Selection) -> Iterator[_Found]:
    from pystac_client import Client
    from pystac_client.stac_api_io import StacApiIO

    if not selection.collections:
        raise SceneError(
            "a STAC API holds more than anyone can ingest. "
            "Choose with --collection, --bbox and --after"
        )
    transport = StacApiIO(timeout=remote.TIMEOUT, max_retries=remote.retry_policy())
    client = Client.open(url, stac_io=transport, timeout=remote.TIMEOUT)
    methods = [link.extra_fields.get("method") for link in client.get_links("search")]
    search = client.search(
        method="POST" if "POST" in methods else "GET",
        collections=list(selection.collections),
        intersects=selection.area.__geo_interface__ if selection.area else None,
        datetime=_interval(selection),
        query=_cloud_query(client, selection),
        limit=PAGE_SIZE,
    )
    for item in search.items_as_dicts():
        yield _Found(item, _item_url(item, url))


def _interval(selection: Selection) -> str | None:
    """The selection's days as a STAC interval, in which ".." is an open end."""
    if not (selection.after or selection.before):
        return None
    start = selection.after or ".."
    end = f"{selection.before}T23:59:59.999999Z" if selection.before else ".."
    return f"{start}/{end}"


def _cloud_query(client: "Client", selection: Selection) -> Json | None:
    if selection.max_cloud is None:
        return None
    if not client.conforms_to("QUERY"):
        logger.info("The STAC API cannot filter by cloud, so its items are filtered as they arrive")
        return None
    return {"eo:cloud_cover": {"lte": selection.max_cloud}}


def _item_url(item: Json, api_url: str) -> str:
    """The URL that an item gives for itself, or else the one that an API should have for it."""
    usual = f"{api_url.rstrip('/')}/collections/{item.get('collection')}/items/{item['id']}"
    for link in item.get("links", []):
        if link.get("rel") == "self" and remote.is_remote(link["href"]):
            return link["href"]
    return usual


def _is_selected(item: Json, selection: Selection) -> bool:
    from shapely import make_valid
    from shapely.geometry import shape

    time = item_time(item)
    day = date.fromisoformat(time[: len("YYYY-MM-DD")]) if time else None
    if not selection.takes_date(day):
        return False
    if selection.collections and item.get("collection") not in selection.collections:
        return False
    cloud = item["properties"].get("eo:cloud_cover") or 0
    clear_enough = selection.max_cloud is None or cloud <= selection.max_cloud
    if not clear_enough:
        return False
    if selection.area and item.get("geometry"):
        return not make_valid(shape(item["geometry"])).disjoint(selection.area)
    return True
