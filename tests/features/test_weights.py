import hashlib

import huggingface_hub
import pytest

from imgret.errors import ModelError
from imgret.features.weights import FOLDER_VARIABLE, Weights

WEIGHTS = Weights("owner/model", "0" * 40, hashlib.sha256(b"whole").hexdigest())


def test_a_damaged_download_is_fetched_again(tmp_path, monkeypatch):
    cached = tmp_path / "model.safetensors"
    cached.write_bytes(b"cut")

    def download(*_, force_download, **__):
        if force_download:
            cached.write_bytes(b"whole")
        return cached

    monkeypatch.delenv(FOLDER_VARIABLE, raising=False)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(ModelError, match="is not the model"):
        WEIGHTS.file(str(tmp_path))  # a folder that the user has named is left alone
    assert WEIGHTS.file(None).read_bytes() == b"whole"
