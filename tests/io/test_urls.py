"""Which URLs are the same file, and when one holds a new observation."""

import re
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pytest
from builders import archive_of, ground, ingest, scene, with_lava
from hypothesis import given
from hypothesis import strategies as st

from imgret.errors import ImgretError
from imgret.io.remote import unsigned

SIGNATURES = [
    "X-Amz-Algorithm=A&X-Amz-Credential=c&X-Amz-Date=1&X-Amz-Expires=9&X-Amz-Signature={}",
    "AWSAccessKeyId=a&Expires=9&Signature={}",
    "X-Goog-Date=1&X-Goog-Signature={}",
    "st=1&se=2&sp=rl&sv=2024&sr=c&skoid=a&sktid=b&sig={}",
    "Policy=p&Key-Pair-Id=k&Signature={}",
]


@given(
    st.sampled_from(SIGNATURES),
    st.lists(st.sampled_from(["id=1", "id=2", "versionId=7", "token=t", "a%20b=c"]), max_size=3),
)
def test_only_the_signature_is_left_out(signature, others):
    bare = "https://h/a.tif" + ("?" + "&".join(others) if others else "")
    assert unsigned("https://h/a.tif?" + "&".join([signature.format("x"), *others])) == bare


def test_short_names_without_a_signature_name_the_file():
    assert unsigned("https://h/a.tif?st=2024&se=2025") == "https://h/a.tif?st=2024&se=2025"


@pytest.fixture(params=["with a version", "with none"])
def site(request, http_server, tmp_path):
    """`publish` puts a scene at a path and query. Any signature is taken."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            content, version = files[re.sub(r"[?&]Signature=\w+", "", self.path)]
            wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
            start, last = map(int, wanted.groups()) if wanted else (0, len(content))
            body = content[start : last + 1]
            self.send_response(206 if wanted else 200)
            self.send_header("Content-Length", len(body))
            self.send_header(
                "Content-Range", f"bytes {start}-{start + len(body) - 1}/{len(content)}"
            )
            if request.param == "with a version":
                self.send_header("ETag", version)
            self.end_headers()
            self.wfile.write(body)

    url = http_server(Handler)

    def publish(path, values, date=None):
        file = scene(tmp_path / "served.tif", values, tags={"ACQUISITION_DATE": date or ""})
        files[path] = (file.read_bytes(), file.stat().st_mtime_ns)
        return url + path

    return SimpleNamespace(publish=publish)


@pytest.fixture
def watched(tmp_path):
    example = scene(tmp_path / "example.tif", with_lava(ground()))
    archive = archive_of(example, tmp_path / "a")
    archive.add_watch("lava", example)
    return archive


def test_urls_that_differ_in_their_query_are_different_files(site, tmp_path):
    urls = [site.publish(f"/get.tif?id={seed}", ground(seed)) for seed in range(3)]
    assert ingest(urls, tmp_path / "a").scenes == 3
    renewed = ingest([f"{url}&Signature=new" for url in urls], tmp_path / "a")
    assert (renewed.scenes, renewed.known) == (0, 3)


@pytest.mark.parametrize("dates", [("2024-01-01", "2024-02-01"), (None, None)])
def test_new_content_is_a_new_observation(site, watched, tmp_path, dates):
    for seed, date in enumerate(dates, 1):
        url = site.publish("/latest.tif", with_lava(ground(seed)), date)
        assert ingest(f"{url}?Signature={seed}", watched.folder).alerts == 1
    old = watched.alerts()[0]["tile"]
    assert watched.info()["scenes"] == 3
    with pytest.raises(ImgretError, match=r"1 chips were not written.*has changed"):
        watched.query(old, where="scene ~ latest", group="scene", output=f"{tmp_path}/chips/")


def test_the_same_bytes_under_a_new_version_are_not_news(site, watched, tmp_path):
    for _ in range(2):
        ingest(site.publish("/latest.tif", with_lava(ground(1))), watched.folder)
    assert (len(watched.alerts()), watched.info()["scenes"]) == (1, 2)
    watched.list(output=f"{tmp_path}/chips/")


def test_new_content_of_the_same_date_takes_its_place(site, watched):
    for seed in (1, 2):
        url = site.publish("/latest.tif", ground(seed), "2024-01-01")
        ingest(f"{url}?Signature={seed}", watched.folder)
    assert watched.info()["scenes"] == 2


def test_removing_a_url_removes_all_that_it_has_held(site, watched):
    for seed in (1, 2):
        ingest(url := site.publish("/latest.tif", ground(seed)), watched.folder)
    assert len(watched.remove(f"{url}?Signature=new")) == 2
