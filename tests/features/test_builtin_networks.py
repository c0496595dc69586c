"""The int8 ResNet: its accuracy, its weights, and the cache of its graph."""

import logging
import shutil

import huggingface_hub
import numpy as np
import pytest
import rasterio
from builders import SAMPLE, command, scene
from safetensors.numpy import load_file
from scipy import ndimage

from imgret.features import networks
from imgret.features.colours import as_bytes, brightness
from imgret.features.resnet_graph import pooled_graph
from imgret.features.runtime import MAX_WEIGHT_LEVEL, byte_product
from imgret.features.turning import turned


def sample_pictures():
    """The top left tile of each sample scene, in true colour."""
    pictures = []
    for path in sorted((SAMPLE / "scenes").glob("*.tif")):
        with rasterio.open(path) as file:
            reflectance = file.read([3, 2, 1])[:, :64, :64] * np.float32(0.001)
        pictures.append(as_bytes(brightness(reflectance)))
    return np.array(pictures)


def offline(tmp_path):
    """The environment of a machine with no network and empty caches."""
    return {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "hub"),
        "IMGRET_CACHE": str(tmp_path / "cache"),
    }


def test_the_int8_network_follows_the_float_one(network):
    weights = load_file(networks.WEIGHTS[network].file(None))
    float_network = networks.session(pooled_graph(weights, None, list(networks.TAPS[network])))
    int8_network = networks.session(networks.int8_graph(network, None))
    inputs = {"picture": sample_pictures()}
    float_layers = float_network.run(None, inputs)
    int8_layers = int8_network.run(None, inputs)
    for rounded, exact in zip(int8_layers[:-1], float_layers[:-1], strict=True):
        assert (rounded - exact).var(0).mean() < 0.1 * exact.var(0).mean()


def test_without_a_network_ingest_names_the_way_out(tmp_path):
    arguments = ("ingest", scene(tmp_path / "s.tif"), "--archive", tmp_path / "a")
    done = command(*arguments, env=offline(tmp_path))
    assert done.returncode == 2
    assert "--features classic" in done.stderr
    assert command(*arguments, "--features", "classic", env=offline(tmp_path)).returncode == 0


def test_weights_from_a_folder(tmp_path, network):
    folder = tmp_path / "w"
    folder.mkdir()
    source = scene(tmp_path / "s.tif")
    arguments = ("ingest", source, "--archive", tmp_path / "a", "--weights", folder)

    (folder / "model.safetensors").write_text("cut short")
    assert "is not the model.safetensors" in command(*arguments, env=offline(tmp_path)).stderr

    shutil.copy(networks.WEIGHTS[network].file(None), folder / "model.safetensors")
    assert command(*arguments, env=offline(tmp_path)).returncode == 0


def test_the_graph_is_built_once(tmp_path, network, monkeypatch, caplog):
    monkeypatch.setenv("IMGRET_CACHE", str(tmp_path))
    caplog.set_level(logging.INFO, "imgret.features")
    assert networks.int8_graph(network, None) == networks.int8_graph(network, None)
    assert caplog.text.count("Building the int8 graph") == 1
    # Users who are offline must find the graph for cells beside the one that they built.
    assert networks.int8_graph(network, None, of_cells=True)
    assert caplog.text.count("Building the int8 graph") == 1


def test_a_cache_that_cannot_be_written_is_only_logged(tmp_path, network, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("IMGRET_CACHE", str(tmp_path / "file/cache"))
    caplog.set_level(logging.INFO, "imgret.features")
    assert networks.int8_graph(network, None)
    assert "cannot be written" in caplog.text


def test_a_download_is_logged_only_if_the_weights_are_not_cached(network, monkeypatch, caplog):
    weights = networks.WEIGHTS[network]
    path = str(weights.file(None))
    monkeypatch.delenv("IMGRET_WEIGHTS", raising=False)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: path)
    caplog.set_level(logging.INFO, "imgret.features")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: path)
    weights.file(None)
    assert "Downloading" not in caplog.text

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    weights.file(None)
    assert "Downloading" in caplog.text


@pytest.mark.parametrize("degrees", [90, 45, 225, 292])
def test_a_turned_picture_is_as_scipy_turns_it(degrees):
    pictures = np.random.default_rng(0).random((2, 3, 20, 20), np.float32)
    expected = ndimage.rotate(pictures, degrees, (2, 3), reshape=False, order=1, mode="reflect")
    np.testing.assert_allclose(turned(pictures, degrees), expected, atol=1e-5)


def test_a_product_of_bytes_is_exact():
    random = np.random.default_rng(0)
    values = random.integers(0, 256, (50, 896), np.uint8)
    weights = random.integers(-MAX_WEIGHT_LEVEL, MAX_WEIGHT_LEVEL + 1, (896, 16), np.int8)
    assert (byte_product(values, weights) == (values.astype(int) - 128) @ weights).all()
