import datetime
import json
import re
import time
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import botocore.session
import numpy as np
import pytest
from builders import (
    ROLES,
    archive_of,
    command,
    geojson,
    ground,
    ingest,
    landsat,
    pixel_box,
    scene,
    stac_item,
    with_lava,
    write,
)
from volcano import position

from imgret.io import remote
from imgret.io.dates import today


@pytest.fixture
def web(http_server, tmp_path, monkeypatch):
    """Serves `root` with ranges, and a paged STAC API.

    `faults` says what to do to the next requests for images.
    """
    monkeypatch.setattr(remote, "RETRY_DELAY", 0.01)
    site = SimpleNamespace(root=tmp_path / "web", faults=[], sent={}, items=[], searches=[])

    class Handler(BaseHTTPRequestHandler):
        def answer(self, body, status=200, cut=False, **headers):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if cut else body)

        def do_GET(self):
            if self.path == "/stac":
                conforms = [
                    f"https://api.stacspec.org/v1.0.0/{name}"
                    for name in ("core", "item-search", "item-search#query")
                ]
                links = [
                    {
                        "rel": "search",
                        "href": f"{site.url}/search",
                        "type": "application/geo+json",
                        "method": "POST",
                    }
                ]
                page = {
                    "type": "Catalog",
                    "id": "x",
                    "description": "x",
                    "stac_version": "1.0.0",
                    "conformsTo": conforms,
                    "links": links,
                }
                return self.answer(json.dumps(page).encode())
            path = site.root / self.path.lstrip("/").partition("?")[0]
            fault = site.faults.pop(0) if site.faults else None
            if fault == "busy" or not path.is_file():
                return self.answer(b"", 503 if fault else 404)
            if fault == "drop":
                return None
            time.sleep(2.5 if fault == "stall" else 0)
            content, wanted = (
                path.read_bytes(),
                re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")),
            )
            if not wanted:
                return self.answer(content, cut=fault == "cut")
            start, body = int(wanted[1]), content[int(wanted[1]) : int(wanted[2]) + 1]
            site.sent[path.name] = site.sent.get(path.name, 0) + len(body)
            span = f"bytes {start}-{start + len(body) - 1}/{len(content)}"
            return self.answer(
                body, 206, fault == "cut", Content_Range=span, ETag=str(path.stat().st_mtime_ns)
            )

        def do_POST(self):
            search = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            site.searches.append(search)
            page = search.get("page", 0)
            more = [
                {
                    "rel": "next",
                    "href": f"{site.url}/search",
                    "method": "POST",
                    "body": search | {"page": page + 1},
                }
            ]
            found = {"type": "FeatureCollection", "features": site.items[2 * page : 2 * page + 2]}
            self.answer(
                json.dumps(
                    found | {"links": more if 2 * page + 2 < len(site.items) else []}
                ).encode()
            )

    site.url = http_server(Handler)
    return site


def publish(web, name, values, **properties):
    for role, plane in zip((*ROLES, "rededge1"), (*values, values[0]), strict=True):
        write(web.root / f"{name}_{role}.tif", (plane * 1e4 + 1000).astype(np.uint16), tiled=True)
    return stac_item(
        name, {role: f"{web.url}/{name}_{role}.tif" for role in (*ROLES, "rededge1")}, **properties
    )


@pytest.mark.parametrize("fault", ["busy", "drop", "cut", "stall"])
@pytest.mark.parametrize("after", [1, 3])
def test_a_flaky_server_gives_the_same_tiles(web, tmp_path, monkeypatch, fault, after):
    monkeypatch.setattr(remote, "TIMEOUT", 1)
    path = scene(web.root / "s.tif", with_lava(ground(0, 256, 256)), tiled=True)
    web.faults += [None] * after + [fault] * (1 if fault == "stall" else 2)
    archive = archive_of(f"{web.url}/s.tif", tmp_path / "a")
    assert not web.faults
    assert all(archive.query(f"{path}@{col},192,64,64")[0].distance == 0 for col in (0, 192))


def test_a_failed_url_works_later_and_a_changed_one_is_read_again(web, tmp_path):
    url = f"{web.url}/s.tif"
    assert "404" in ingest(url, tmp_path / "a").failed[0].reason
    scene(web.root / "s.tif")
    archive = archive_of(url, tmp_path / "a")
    assert ingest(url, tmp_path / "a").unchanged == 1
    scene(web.root / "s.tif", with_lava(ground()))
    assert ingest(url, tmp_path / "a").scenes == 1
    assert [(hit.source, hit.hot_pixels) for hit in archive.list()] == [(url, 9), (url, 0)]


def test_an_api_search_pages_and_reads_only_what_is_asked(web, tmp_path):
    values = with_lava(ground(0, 1024, 1024))
    days = {"2023-08-01": 5, "2023-08-06": 90, "2023-08-11": 5, "2023-08-16": 5, "2023-09-20": 5}
    web.items += [
        publish(web, f"S2B_{day}", values, day=day, **{"eo:cloud_cover": cloud})
        for day, cloud in days.items()
    ]
    area = geojson(tmp_path / "area.geojson", [(pixel_box(10, 10, 100, 50), {})])
    options = {
        "collection": "sentinel-2-l2a",
        "bbox": area,
        "after": "2023-08",
        "before": "2023-08",
        "max_cloud": 50,
    }
    archive = archive_of(f"{web.url}/stac", tmp_path / "a", **options)
    assert [(hit.date, hit.hot_pixels) for hit in archive.list()] == [
        (f"2023-08-{day:02}", 9) for day in (1, 11, 16)
    ]
    assert archive.info()["tiles"] == 6 and len(web.searches) == 3
    assert web.searches[0]["query"] == {"eo:cloud_cover": {"lte": 50}} and web.searches[0][
        "datetime"
    ].endswith("08-31T23:59:59.999999Z")
    assert (
        not any("rededge" in name for name in web.sent)
        and max(web.sent.values()) < values[0].nbytes / 2 / 4
    )
    web.sent.clear()
    assert ingest(f"{web.url}/stac", tmp_path / "a", **options).unchanged == 3 and not web.sent


def test_an_api_needs_a_collection(web, tmp_path):
    assert "`collection`" in ingest(f"{web.url}/stac", tmp_path / "a").failed[0].reason


@pytest.mark.parametrize("served", [True, False])
def test_a_static_catalogue(web, tmp_path, served):
    for seed in (1, 2):
        item = publish(web, f"S2B_{seed}", ground(seed))
        for asset in item["assets"].values():
            asset["href"] = "../" + asset["href"].rpartition("/")[2]
        (web.root / f"{seed}").mkdir()
        (web.root / f"{seed}/item.json").write_text(json.dumps(item))
    links = [{"rel": "item", "href": f"./{seed}/item.json"} for seed in (1, 2)]
    (web.root / "catalog.json").write_text(
        json.dumps(
            {
                "type": "Catalog",
                "id": "x",
                "description": "x",
                "stac_version": "1.0.0",
                "links": links,
            }
        )
    )
    assert (
        archive_of(f"{web.url if served else web.root}/catalog.json", tmp_path / "a").info()[
            "scenes"
        ]
        == 2
    )


def test_a_remote_item_cannot_name_a_local_file(web, tmp_path):
    secret = write(tmp_path / "secret.tif", ground()[0])
    web.root.mkdir()
    for href in (str(secret), secret.as_uri()):
        (web.root / "item.json").write_text(json.dumps(stac_item("x", {"red": href})))
        assert ingest(f"{web.url}/item.json", tmp_path / "a").status == 2


def test_products_in_a_bucket(tmp_path, monkeypatch):
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        settings = {
            "ENDPOINT_URL": "http://{}:{}".format(*server.get_host_and_port()),
            "DEFAULT_REGION": "us-east-1",
        }
        for name, value in (
            settings
            | {
                "ACCESS_KEY_ID": "test",
                "SECRET_ACCESS_KEY": "test",
                "EC2_METADATA_DISABLED": "true",
            }
        ).items():
            monkeypatch.setenv(f"AWS_{name}", value)
        client = botocore.session.get_session().create_client("s3")
        client.create_bucket(Bucket="scenes")
        scene(tmp_path / "up/etna/s.tif")
        scene(tmp_path / "up/etna2/other.tif", seed=1)
        landsat(tmp_path / "up/etna/l8", (with_lava(ground()) + 0.2) / 2.75e-5)
        for path in (tmp_path / "up").rglob("*.*"):
            client.put_object(
                Bucket="scenes", Key=str(path.relative_to(tmp_path / "up")), Body=path.read_bytes()
            )
        archive = archive_of("s3://scenes/etna", tmp_path / "a")
        assert [(hit.source, hit.hot_pixels) for hit in archive.list()] == [
            ("s3://scenes/etna/s.tif", 0),
            ("s3://scenes/etna/l8", 9),
        ]
        assert ingest("s3://scenes/etna/s.tif", tmp_path / "a").unchanged == 1
        assert "no such object" in ingest("s3://scenes/nothing", tmp_path / "a").failed[0].reason
    finally:
        server.stop()


def test_a_renewed_signature_replaces_the_old_one(web, tmp_path):
    scene(web.root / "s.tif")
    for signature in ("old", "new"):
        archive = archive_of(f"{web.url}/s.tif?sig={signature}", tmp_path / "a")
    assert [hit.source for hit in archive.list()] == [f"{web.url}/s.tif?sig=new"]


def test_an_item_whose_download_breaks_off(web, tmp_path):
    item = publish(web, "S2B_x", ground())
    (web.root / "item.json").write_text(json.dumps(item))
    web.faults.append("cut")
    assert archive_of(f"{web.url}/item.json", tmp_path / "a").info()["scenes"] == 1


def test_from_nothing_to_a_watched_volcano_in_one_config(web, tmp_path):
    lon, lat = position()
    (tmp_path / "volcanoes.csv").write_text(f"name,lon,lat\nAlder,{lon},{lat}\nFar,0,0\n")
    (tmp_path / "c.toml").write_text(f"""
        archive = "a"
        places = "volcanoes.csv"
        [ingest]
        sources = "{web.url}/stac"
        collection = "sentinel-2-l2a"
        place = "Alder"
        after = "30d"
        features = "classic"
        [[watch]]
        name = "alder"
        place = "Alder"
        notify = "alerts.jsonl"
        [bulletin]
        last = "7d"
        output = "bulletin-{{date}}.html"
    """)
    days = [str(today() - datetime.timedelta(ago)) for ago in (9, 4)]
    for day, values in zip(days, (ground(), with_lava(ground(1), 60, 60)), strict=True):
        web.items.append(publish(web, f"S2B_{day}", values, day=day))
        done = command("run", tmp_path / "c.toml")
        assert done.returncode == 0, done.stderr
    (alert,) = map(json.loads, (tmp_path / "alerts.jsonl").read_text().splitlines())
    assert (alert["place"], alert["change"], alert["date"]) == ("Alder", "onset", days[1])
    assert "onset" in (tmp_path / f"bulletin-{today()}.html").read_text()
    assert all("intersects" in search or "bbox" in search for search in web.searches)
