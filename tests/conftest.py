import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests already use every core

import shutil
import threading
from contextlib import ExitStack
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
from builders import ROOT, SAMPLE, archive_of
from hypothesis import settings

from imgret.errors import ModelError
from imgret.features.extractor import DEFAULT, load_extractor

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("IMGRET_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real test data is not here; IMGRET_DATA names its folder")
    return folder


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
