import csv
import http.client
import json
import re
import shutil
import subprocess
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import requests
from builders import IMGRET, SAMPLE, archive_of, cli_json
from playwright.sync_api import expect, sync_playwright

HOSTILE = "<img src=x onerror=document.title='hacked'>.tif"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explorer")
    scenes = shutil.copytree(SAMPLE / "scenes", folder / "scenes")
    (scenes / "simulated_cedar_2024-03-19.tif").rename(scenes / HOSTILE)
    archive = archive_of(scenes, folder / "a")
    (scenes / "simulated_elm_2024-04-22.tif").unlink()
    with subprocess.Popen(
        [*IMGRET, "explore", "--archive", archive.folder, "--no-browser"],
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        yield SimpleNamespace(
            url=re.search(r"http\S+/", server.stdout.readline())[0], archive=archive
        )
        server.terminate()


@pytest.fixture
def page(site):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        page, faults = (
            playwright.chromium.launch(executable_path=chromium).new_page(
                viewport={"width": 1366, "height": 768}
            ),
            [],
        )
        page.on("pageerror", faults.append)
        page.on(
            "request",
            lambda request: (
                site.url[:-1] in request.url
                or request.url.startswith("data:")
                or faults.append(request.url)
            ),
        )
        page.goto(site.url)
        page.fill("#scene-text", "birch 2024-04-19")
        expect(page.locator("#scene-name")).to_contain_text("2024-04-19")
        yield page
        assert not faults and "hacked" not in page.title()


def test_search_judge_search_again_export_and_evaluate(page, site):
    hits = page.locator("#hits li:visible")
    page.fill("#assessor", "Ana")
    page.click("#viewer")
    expect(hits.first).to_contain_text("simulated_birch_2024-04-19.tif")
    expect(page.locator("#timeline circle")).to_have_count(24)
    expect(hits.filter(has_text=HOSTILE)).not_to_have_count(0)

    for key in ("ArrowRight", "y", "y", "n"):
        page.keyboard.press(key)
    hits.nth(3).get_by_label("Right").click()
    wrong = hits.nth(2).get_attribute("data-tile")
    expect(page.locator("#message")).to_contain_text("4 judgements saved")
    page.keyboard.press("s")
    expect(page.locator("#examples img.unlike")).to_have_count(1)
    assert wrong not in [hit.get_attribute("data-tile") for hit in hits.all()[:8]]

    page.locator("#threshold").press("Home")
    shown = [hit.get_attribute("data-tile") for hit in hits.all()]
    with page.expect_download() as download:
        page.select_option("#export", "csv")
    assert [
        row["tile"] for row in csv.DictReader(download.value.path().read_text().splitlines())
    ] == shown and len(shown) < 24

    page.click("#evaluate")
    judgements = site.archive.folder / "judgements.csv"
    result = cli_json(
        "evaluate",
        "--archive",
        site.archive.folder,
        "--annotations",
        judgements,
        "--assessor",
        "Ana",
        "--unjudged",
        "skip",
    )
    expect(page.locator("#message")).to_contain_text(
        f"3 right ones as a query: imgret {result['mean']['map']:.3f}"
    )

    page.once("dialog", lambda dialog: dialog.accept("flows"))
    page.click("#watch")
    expect(page.locator("#message")).to_contain_text("Watching for flows")
    assert len(site.archive.watches()[0].unlike) == 1


def test_a_box_a_file_and_the_filters_on_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 844})
    page.click("#draw")
    box = page.locator("#viewer").bounding_box()
    page.mouse.move(box["x"] + 150, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 250, box["y"] + 200)
    page.mouse.up()
    expect(page.locator("#examples img")).to_have_attribute(
        "title", re.compile("^a box in simulated_birch")
    )
    page.set_input_files("#file", SAMPLE / "simulated_flow.tif")
    expect(page.locator("#examples img")).to_have_attribute(
        "title", re.compile("^simulated_flow.tif.*345 hot")
    )
    page.select_option("[name=sensor]", "landsat-8/9")
    expect(page.locator("#hits li").first).to_contain_text(re.compile("elm|dogwood"))
    page.fill("[name=where]", "volcano = Etna")
    page.keyboard.press("Tab")
    expect(page.locator("#message.error")).to_contain_text("no field 'volcano'")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_origins_and_hosts_are_refused(site, headers):
    assert requests.get(f"{site.url}api/archive").ok
    assert requests.get(f"{site.url}api/archive", headers=headers).status_code == 403
    assert (
        requests.post(f"{site.url}api/upload?name=x.tif", b"x", headers=headers).status_code == 403
    )


def test_without_the_token_nothing_is_read_or_judged(site):
    root, token = site.url[:-1].rsplit("/", 1)
    for start in (f"{root}/", f"{root}/{token[:-1]}/", f"{root}/{token}x/", f"{root}/é/"):
        for answer in (
            requests.get(start),
            requests.get(f"{start}api/archive"),
            requests.post(f"{start}api/judge", json={}),
        ):
            assert answer.status_code == 403 and token not in answer.text
    assert requests.get(site.url[:-1]).url == site.url


def test_nothing_but_the_archive_is_served(site):
    outside = str(SAMPLE / "simulated_flow.tif")
    for pointer in (
        {"tile": outside},
        {"scene": outside},
        {"upload": "../" * 9 + str(SAMPLE)},
        {"source": outside},
    ):
        assert requests.post(f"{site.url}api/search", json={"like": [pointer]}).status_code == 400
    assert requests.post(f"{site.url}api/upload?name=x.vrt", b"x").status_code == 400
    connection = http.client.HTTPConnection(urlsplit(site.url).netloc)
    for path in ("../server.py", "%2e%2e/server.py", "leaflet/../__init__.py"):
        connection.request("GET", urlsplit(site.url).path + path)
        response = connection.getresponse()
        assert (response.status, response.read()) == (404, b"Not Found")


def test_large_uploads_are_refused_unread(site):
    connection = http.client.HTTPConnection(urlsplit(site.url).netloc)
    connection.request(
        "POST",
        urlsplit(site.url).path + "api/upload?name=x.tif",
        headers={"Content-Length": str(1 << 30)},
    )
    response = connection.getresponse()
    assert response.status == 413 and "limit" in json.load(response)["error"]


def test_a_lost_source_is_a_placeholder(site):
    (hit,) = site.archive.list(where="scene ~ elm_2024-04-22")
    found = requests.post(f"{site.url}api/search", json={"like": [{"tile": hit.tile}]}).json()
    assert found["features"][0]["properties"]["tile"] == hit.tile
    for path in (f"tiles/{hit.tile}.png", f"scenes/{hit.tile.split('-')[0]}/0/0/0.png"):
        assert requests.get(f"{site.url}api/{path}").content.startswith(b"\x89PNG")
