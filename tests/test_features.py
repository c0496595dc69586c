import shutil

import numpy as np
import onnx
import pytest
import rasterio
from builders import SAMPLE, archive_of, command, ground, ingest, scene, with_lava
from onnx import TensorProto, helper
from safetensors.numpy import load_file

from imgret.errors import ModelError
from imgret.features import extractor, networks
from imgret.features.colours import as_bytes, brightness
from imgret.features.descriptors import Block
from imgret.features.resnet_graph import pooled_graph
from imgret.heat.pixels import HOT, excess
from imgret.metric.fit import fit_metric
from imgret.metric.model import HEAT


@pytest.mark.parametrize(
    ("surface", "nir", "swir16", "swir22", "hot"),
    [
        ("faint vent", 0.08, 0.07, 0.15, True),
        ("saturated core", 0.2, 1.0, 1.0, True),
        ("core clipped at 0.4", 0.1, 0.4, 0.4, True),
        ("desert", 0.42, 0.58, 0.55, False),
        ("cloud", 0.7, 0.6, 0.45, False),
        ("cloud edge, missed by swir16", 0.5, 0.1, 0.35, False),
        ("glinting roof", 0.48, 0.79, 1.23, False),
        ("water, overcorrected", -0.06, -0.05, 0.0, False),
    ],
)
def test_what_counts_as_hot(surface, nir, swir16, swir22, hot):
    assert (excess(*np.float32([[nir], [swir16], [swir22]])) > HOT) == hot, surface


def test_the_heat_block_is_zero_when_cold_and_outweighs_any_look(sample):
    snapshot = sample.snapshot()
    heat = np.linalg.norm(snapshot.vectors(snapshot.live_rows())[:, HEAT], axis=1)
    assert not heat[snapshot.column("hot_pixels") == 0].any() and heat[snapshot.column("hot_pixels") > 5].min() > 2


def test_vents_find_vents_and_flows_find_flows_whatever_the_ground(tmp_path):
    shapes = {"vent": (2, 2), "flow": (50, 5), "cold": (0, 0)}
    for seed in range(12):
        kind = list(shapes)[seed % 3]
        scene(tmp_path / f"in/{kind}_{seed}.tif", with_lava(ground(seed, 64, 64), 5, 20, *shapes[kind]))
    archive = archive_of(tmp_path / "in", tmp_path / "a")
    for kind, (height, width) in shapes.items():
        found = [hit.scene[:4] for hit in archive.query(with_lava(ground(99, 64, 64), 9, 9, width, height), k=12)]
        assert found[:4] == [kind] * 4 and (kind == "cold" or found[8:] == ["cold"] * 4)


def test_the_int8_network_follows_the_float_one(network):
    taps = list(networks.TAPS[network])
    exact = networks.session(pooled_graph(load_file(networks.WEIGHTS[network].file(None)), None, taps))
    quick = networks.session(networks._graph(network, None))
    pictures = []
    for path in sorted((SAMPLE / "scenes").glob("*.tif")):
        with rasterio.open(path) as file:
            pictures.append(as_bytes(brightness(file.read([3, 2, 1])[:, :64, :64] * np.float32(0.001))))
    for ours, theirs in zip(
        *(model.run(None, {"picture": np.array(pictures)}) for model in (quick, exact)), strict=True
    ):
        assert (ours - theirs).var(0).mean() < 0.1 * theirs.var(0).mean()


def offline(tmp_path):
    return {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub"), "IMGRET_CACHE": str(tmp_path / "cache")}


def test_without_a_network_ingest_names_the_way_out(tmp_path):
    arguments = ("ingest", scene(tmp_path / "s.tif"), "--archive", tmp_path / "a")
    done = command(*arguments, env=offline(tmp_path))
    assert done.returncode == 2 and "--features classic" in done.stderr
    assert command(*arguments, "--features", "classic", env=offline(tmp_path)).returncode == 0


def test_weights_from_a_folder(tmp_path, network):
    (tmp_path / "w").mkdir()
    arguments = ("ingest", scene(tmp_path / "s.tif"), "--archive", tmp_path / "a", "--weights", tmp_path / "w")
    (tmp_path / "w/model.safetensors").write_text("cut short")
    assert "is not the model.safetensors" in command(*arguments, env=offline(tmp_path)).stderr
    shutil.copy(networks.WEIGHTS[network].file(None), tmp_path / "w/model.safetensors")
    assert command(*arguments, env=offline(tmp_path)).returncode == 0


def band_means(tiles, roles):
    return tiles.mean((2, 3))


def broken(tiles, roles):
    return np.full((len(tiles), 3), np.nan)


def save_model(path, bands, pooling):
    entry = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, bands, 32, 32])
    graph = helper.make_graph(
        [helper.make_node(pooling, ["x"], ["y"])],
        "g",
        [entry],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)
    return str(path)


@pytest.mark.parametrize("kind", ["function", 3, 6])
def test_a_users_own_model(tmp_path, kind):
    paths = [scene(tmp_path / f"in/{seed}.tif", ground(seed, 64, 64)) for seed in range(4)]
    features = (
        "test_features:band_means" if kind == "function" else save_model(tmp_path / "m.onnx", kind, "GlobalAveragePool")
    )
    archive = archive_of(paths, tmp_path / "a", features=features)
    assert archive.query(paths[2])[0].scene == "2.tif"
    assert archive.snapshot().settings.blocks[-1].size == (3 if kind == 3 else 6)
    if kind != "function":
        save_model(tmp_path / "m.onnx", kind, "GlobalMaxPool")
        extractor.model_digest.cache_clear()
        with pytest.raises(ModelError, match="have changed"):
            archive.query(paths[2])


@pytest.mark.parametrize(
    ("features", "cause"), [("test_features:broken", "finite"), ("no_such:thing", "imported"), ("vgg", "unknown")]
)
def test_bad_features_are_refused(tmp_path, features, cause):
    with pytest.raises(ModelError, match=cause):
        ingest(scene(tmp_path / "s.tif"), tmp_path / "a", features=features)


@pytest.mark.parametrize("count", [1, 2, 50, 81, 300, 700])
def test_a_fit_of_any_size_keeps_like_nearer_than_unlike(count):
    random = np.random.default_rng(count)
    kinds = random.random((8, 120))

    def draw(which):
        return (kinds[which] + 0.05 * random.normal(size=(len(which), 120))).astype(np.float32)

    metric = fit_metric(draw(np.arange(count) % 8), [Block("x", 120, 1)], random.random((count, 3)) * 1e6)
    first, twin, other = metric.look(draw(np.array([0, 0, 1])))[0]
    assert np.linalg.norm(first - twin) < np.linalg.norm(first - other)


def test_a_fit_to_identical_tiles_in_one_place_is_finite():
    values = np.ones((700, 40), np.float32)
    metric = fit_metric(values, [Block("x", 40, 1)], np.zeros((700, 3)))
    assert np.isfinite(metric.look(values[:2] * [[1], [2]])[0]).all()
