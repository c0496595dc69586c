"""The items of a STAC item file, a static catalogue or an API search."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

from imgret.errors import SceneError
from imgret.io import remote
from imgret.io.listings import read_bytes
from imgret.scenes.model import Product
from imgret.scenes.products.stac import MALFORMED, Json, is_only_item, item_product

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

MAX_ITEMS = 100_000
PAGE = 100


@dataclass(frozen=True)
class Selection:
    """Which scenes to take. Dates are inclusive; `max_cloud` is the percentage that a catalogue gives for a scene."""

    area: "BaseGeometry | None" = None
    after: date | None = None
    before: date | None = None
    collections: tuple[str, ...] = ()
    max_cloud: float | None = None

    def takes_date(self, day: date | None) -> bool:
        if day is None:
            return not (self.after or self.before)
        return (self.after or date.min) <= day <= (self.before or date.max)


def stac_products(location: str, selection: Selection) -> list[Product]:
    import pystac
    from pystac_client.errors import ClientTypeError
    from pystac_client.exceptions import APIError
    from pystac_client.warnings import DoesNotConformTo

    try:
        products, alone = [], is_only_item(location)
        for item, href in _items(location, json.loads(read_bytes(location)), selection):
            if _selected(item, selection):
                products.append(item_product(item, href, alone=alone))
            if len(products) > MAX_ITEMS:
                raise SceneError(f"more than {MAX_ITEMS:,} items match. Narrow --bbox, --after and --before")
    except (APIError, OSError) as error:
        raise SceneError(f"the STAC catalogue did not answer ({error}). Check the URL and the network") from error
    except (ClientTypeError, DoesNotConformTo) as error:
        raise SceneError("it offers no STAC item search. Give the URL of the API's root") from error
    except (*MALFORMED, pystac.STACError, pystac.STACTypeError) as error:
        if isinstance(error.__cause__, SceneError):  # pystac wraps whatever a linked file raises
            raise error.__cause__ from None
        raise SceneError(
            f"it is neither a raster nor a whole STAC item or catalogue ({error!r}). Check the source"
        ) from error
    return products


def _items(location: str, document: Json, selection: Selection) -> Iterator[tuple[Json, str]]:
    if document.get("type") == "Feature":
        yield document, location
    elif document.get("type") == "FeatureCollection":
        yield from ((item, f"{location}#{item['id']}") for item in document["features"])
    elif any(link.get("rel") == "search" for link in document["links"]):
        yield from _search(location, selection)
    else:
        yield from _walk(location)


def _walk(location: str) -> Iterator[tuple[Json, str]]:
    import pystac

    class Reader(pystac.StacIO):
        def read_text(self, source: Any, *_: Any, **__: Any) -> str:
            href = str(source.get_absolute_href() if isinstance(source, pystac.Link) else source)
            if href.startswith("/vsi") or (remote.is_remote(location) and not remote.is_remote(href)):
                raise SceneError(f"it links to {href}, which imgret does not follow. Correct the catalogue")
            return read_bytes(href).decode()

        def write_text(self, *_: Any, **__: Any) -> None:
            raise NotImplementedError

    for item in pystac.Catalog.from_file(location, stac_io=Reader()).get_items(recursive=True):
        yield item.to_dict(transform_hrefs=False), item.get_self_href() or location


def _search(url: str, selection: Selection) -> Iterator[tuple[Json, str]]:
    from pystac_client import Client
    from pystac_client.stac_api_io import StacApiIO

    if not selection.collections:
        raise SceneError("a STAC API holds more than anyone can ingest. Choose with --collection, --bbox and --after")
    transport = StacApiIO(timeout=remote.TIMEOUT, max_retries=remote.retry_policy())
    client = Client.open(url, stac_io=transport, timeout=remote.TIMEOUT)
    cloud = selection.max_cloud is not None and client.conforms_to("QUERY")
    posts = any(link.extra_fields.get("method") == "POST" for link in client.get_links("search"))
    last = f"{selection.before}T23:59:59.999999Z" if selection.before else ".."
    search = client.search(
        method="POST" if posts else "GET",
        collections=list(selection.collections),
        intersects=selection.area.__geo_interface__ if selection.area else None,
        datetime=f"{selection.after or '..'}/{last}" if selection.after or selection.before else None,
        query={"eo:cloud_cover": {"lte": selection.max_cloud}} if cloud else None,
        limit=PAGE,
    )
    for item in search.items_as_dicts():
        own = (
            link["href"]
            for link in item.get("links", [])
            if link.get("rel") == "self" and remote.is_remote(link["href"])
        )
        yield item, next(own, f"{url.rstrip('/')}/collections/{item.get('collection')}/items/{item['id']}")


def _selected(item: Json, selection: Selection) -> bool:
    from shapely import make_valid
    from shapely.geometry import shape

    properties = item["properties"]
    when = properties.get("datetime") or properties.get("start_datetime")
    return (
        selection.takes_date(date.fromisoformat(when[:10]) if when else None)
        and (not selection.collections or item.get("collection") in selection.collections)
        and (selection.max_cloud is None or (properties.get("eo:cloud_cover") or 0) <= selection.max_cloud)
        and not (
            selection.area and item.get("geometry") and make_valid(shape(item["geometry"])).disjoint(selection.area)
        )
    )
