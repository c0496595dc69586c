import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests already use every core

import shutil
import threading
from contextlib import ExitStack
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
from builders import ROOT, SAMPLE, archive_of, at, ground, scene, with_lava
from hypothesis import settings
from things import FIELDS, field

from imgret.errors import ModelError
from imgret.features.extractor import DEFAULT, load_extractor

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=100, database=None
)
settings.load_profile("seeded")


USUAL_DATA = ROOT.parent / "shared" / "data"
DATA = Path(os.environ.get("IMGRET_DATA", USUAL_DATA))


def pytest_addoption(parser):
    parser.addoption(
        "--need-real-data",
        action="store_true",
        help="fail a test on real data that is skipped, for any reason, while that data is there",
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    is_there = DATA.is_dir() or USUAL_DATA.is_dir()
    is_needed = item.config.getoption("--need-real-data") and "data" in item.fixturenames
    if report.skipped and is_there and is_needed:
        report.outcome = "failed"
        report.longrepr = f"The real data is there, yet this test was skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def own_settings(tmp_path_factory):
    """What the tests accept must not reach the settings of whoever runs them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("settings")))
        yield


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the real test data is not here; IMGRET_DATA names its folder")
    return DATA


@pytest.fixture(scope="session")
def network():
    try:
        load_extractor(DEFAULT, ("grey",))
    except ModelError:
        pytest.skip("the network's weights cannot be downloaded")
    return DEFAULT


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The sample as an archive, with its annotations joined. Tests must not change it."""
    archive = archive_of(SAMPLE / "scenes", tmp_path_factory.mktemp("sample") / "archive")
    archive.add_attributes(SAMPLE / "annotations.csv")
    return archive


@pytest.fixture(scope="session")
def lava(tmp_path_factory):
    """One scene with a flow across three tiles, and a vent far from it."""
    folder = tmp_path_factory.mktemp("lava")
    values = with_lava(with_lava(ground(0, 256, 256), 70, 40, 4, 120), 220, 220)
    path = scene(folder / "etna_2017-03-16.tif", values)
    return (
        archive_of(
            [path, scene(folder / "etna_2017-04-01.tif", ground(0, 256, 256))], folder / "a"
        ),
        path,
        values,
    )


@pytest.fixture(scope="session")
def fields(tmp_path_factory, network):
    """Three scenes side by side with crosses, rings and ladders. Tests must not change it."""
    folder = tmp_path_factory.mktemp("fields")
    for number, (name, things) in enumerate(FIELDS.items()):
        tags = {"ACQUISITION_DATE": f"2024-0{number + 1}-01"}
        field(folder / "in" / name, things, number, transform=at(east=10_000 * number), tags=tags)
    return archive_of(folder / "in", folder / "archive", features=network)


@pytest.fixture
def copy(sample, tmp_path):
    """The folder of a copy of `sample`."""
    return shutil.copytree(sample.folder, tmp_path / "copy")


@pytest.fixture
def http_server():
    """Start a loopback server for a handler class, and return its URL."""
    with ExitStack() as stack:

        def start(handler):
            quiet = type("Quiet", (handler,), {"log_message": lambda *_: None})
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), quiet))
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}"

        yield start
