"""A user's own model, as an ONNX file or a Python function."""

import onnx
import pytest
from builders import archive_of, ground, ingest, scene
from onnx import TensorProto, helper

from imgret.errors import ModelError
from imgret.features import extractor


def save_model(path, bands, pooling):
    """Write a model that pools each band, and takes one tile of 32 px at a time."""
    tiles = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, bands, 32, 32])
    pooled = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_graph([helper.make_node(pooling, ["x"], ["y"])], "g", [tiles], [pooled])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.save(model, path)
    return str(path)


@pytest.fixture
def scenes(tmp_path):
    return [scene(tmp_path / f"in/{seed}.tif", ground(seed, 64, 64)) for seed in range(4)]


def test_a_users_own_function(tmp_path, scenes):
    archive = archive_of(scenes, tmp_path / "a", features="feature_plugins:band_means")
    assert archive.query(scenes[2])[0].scene == "2.tif"
    assert archive.snapshot().settings.blocks[-1].size == 6


@pytest.mark.parametrize("bands", [3, 6])
def test_a_users_own_onnx_model(tmp_path, scenes, bands):
    model = save_model(tmp_path / "m.onnx", bands, "GlobalAveragePool")
    archive = archive_of(scenes, tmp_path / "a", features=model)
    assert archive.query(scenes[2])[0].scene == "2.tif"
    assert archive.snapshot().settings.blocks[-1].size == bands

    save_model(model, bands, "GlobalMaxPool")
    extractor.model_digest.cache_clear()
    with pytest.raises(ModelError, match="have changed"):
        archive.query(scenes[2])


@pytest.mark.parametrize(
    ("features", "cause"),
    [("feature_plugins:broken", "finite"), ("no_such:thing", "imported"), ("vgg", "unknown")],
)
def test_bad_features_are_refused(tmp_path, features, cause):
    with pytest.raises(ModelError, match=cause):
        ingest(scene(tmp_path / "s.tif"), tmp_path / "a", features=features)
