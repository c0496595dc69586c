from http.server import BaseHTTPRequestHandler

import pytest

from imgret.errors import InputError
from imgret.io.vector_files import read_features


@pytest.fixture
def trap(http_server):
    """A URL that no file should make imgret ask for, and the requests that it got."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    return f"{http_server(Handler)}/secret.tif", requests


@pytest.mark.parametrize("name", ["x.geojson", "x.gpkg", "x.shp"])
def test_a_vector_file_in_disguise(tmp_path, trap, name):
    source = f"<SrcDataSource>/vsicurl/{trap[0]}</SrcDataSource>"
    text = f'<OGRVRTDataSource><OGRVRTLayer name="x">{source}</OGRVRTLayer></OGRVRTDataSource>'
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="it is not"):
        read_features(tmp_path / name)
    assert not trap[1]
