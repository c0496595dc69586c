import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pytest
from builders import (
    IMGRET,
    ROOT,
    SAMPLE,
    archive_of,
    cli,
    cli_json,
    command,
    ground,
    ingest,
    scene,
    write,
)

import imgret
from imgret.archive import upkeep, writer
from imgret.archive.segment import Segment
from imgret.errors import ArchiveError, ArchiveLockedError, DamagedArchiveError
from imgret.index import annoy_index

EXAMPLE = SAMPLE / "simulated_flow.tif"


def mosaic(seed, side=16):
    """Many kinds of ground, 16 px each."""
    return np.block([[ground(seed * 10_000 + row * side + col, 16, 16) for col in range(side)] for row in range(side)])


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    repeated = np.tile(ground(5, 16, 16), (1, 50, 50))
    return archive_of(
        [scene(folder / "s.tif", mosaic(0, 90)), scene(folder / "same.tif", repeated)], folder / "a", tile_size=16
    )


def test_annoy_recalls_the_exact_neighbours_despite_duplicates(large):
    (segment,) = large.snapshot().segments
    assert segment.record.search_k < segment.record.items / 2  # so Annoy is not just visiting everything
    recalls = []
    for seed in range(150):
        quick, exact = (large.query(ground(10**6 + seed, 16, 16), exact=flag) for flag in (False, True))
        assert (quick.method, exact.method) == ("annoy", "exact")
        recalls.append(np.mean([hit.distance <= exact[-1].distance for hit in quick]))
    assert np.mean(recalls) >= 0.98


def test_an_ordinary_query_asks_annoy_and_notices_a_short_answer(sample, monkeypatch):
    expected, asked = sample.query(EXAMPLE, k=5, exact=True), []

    class OneNeighbour:
        def get_nns_by_vector(self, *question):
            asked.append(question)
            return [0]

    monkeypatch.setattr(Segment, "index", OneNeighbour())
    results = imgret.Archive.open(sample.folder).query(EXAMPLE, k=5)
    assert asked and results.method == "exact" and list(results) == list(expected)


def test_annoy_built_for_another_processor(sample, monkeypatch):
    monkeypatch.setattr(annoy_index, "_SELF_CHECK", "import os; os.kill(os.getpid(), 4)")
    annoy_index._annoy_class.cache_clear()
    archive = imgret.Archive.open(sample.folder)
    with pytest.raises(ArchiveError, match="ANNOY_COMPILER_ARGS"):
        archive.query(EXAMPLE)
    assert len(archive.query(EXAMPLE, exact=True)) == 10


DAMAGE = {
    "cut": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "one bit": lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("kind", [".ann", ".vectors.npy", ".groups.npy", ".metric.npz"])
def test_damage_is_noticed_and_mended(sample, copy, damage, kind):
    (path,) = (copy / "data").glob(f"*{kind}")
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert "imgret check" in cli("query", "--archive", copy, "--like", EXAMPLE, status=2).stderr
    assert path.name in cli("check", "--archive", copy, "--no-repair", status=1).stdout
    assert cli_json("check", "--archive", copy)["repaired"]
    assert list(imgret.Archive.open(copy).query(EXAMPLE)) == list(sample.query(EXAMPLE))


def test_lost_descriptors_are_ingested_again(copy):
    next((copy / "data").glob("*.descriptors.npy")).unlink()
    assert len(cli_json("check", "--archive", copy, status=1)["lost"]) == 25
    assert "holds no tiles" in cli("query", "--archive", copy, "--like", EXAMPLE, status=2).stderr
    assert archive_of(SAMPLE / "scenes", copy).query(EXAMPLE, where="site = elm")[0].hot_pixels


def test_catalogues_that_cannot_be_read(copy, tmp_path):
    with pytest.raises(ArchiveError, match="not an imgret archive"):
        imgret.Archive.open(tmp_path)
    with closing(sqlite3.connect(copy / "catalogue.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(ArchiveError, match="format 99"):
        imgret.Archive.open(copy)
    (copy / "catalogue.sqlite").write_text("junk " * 1000)
    with pytest.raises(DamagedArchiveError):
        imgret.Archive.open(copy)


def test_an_archive_of_format_1_opens_whole(tmp_path, network):
    """This archive was written by the first release. It must never be made again."""
    shutil.unpack_archive(ROOT / "tests/data/format1.zip", tmp_path / "a")
    archive = imgret.Archive.open(tmp_path / "a")
    info = archive.info()
    assert (info["scenes"], info["tiles"], info["watches"], len(info["segments"])) == (9, 81, ["lava"], 2)
    assert not archive.check().problems and len(archive.alerts()) == 1
    # Today's descriptors must still be comparable with the stored ones.
    for name in ("simulated_alder_2024-03-01.tif", "simulated_alder_2024-04-02.tif"):
        hit = archive.query(SAMPLE / "scenes" / name)[0]
        assert (hit.scene, hit.attributes["site"]) == (name, "alder") and hit.distance < 0.05
    result = imgret.ingest(SAMPLE / "scenes", archive.folder, workers=0)
    assert (result.scenes, result.known) == (16, 9) and result.alerts


def test_segments_merge_and_dead_files_go(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "GRACE_SECONDS", 0)
    paths = [scene(tmp_path / f"{seed}.tif", seed=seed) for seed in range(23)]
    for path in paths:
        ingest(path, tmp_path / "a")
    archive = imgret.Archive.open(tmp_path / "a")
    assert [segment["tiles"] for segment in archive.info()["segments"]] == [64, 16, 8, 4]
    assert len(list((tmp_path / "a/data").iterdir())) == 4 * 5 + 1
    assert all(archive.query(path)[0].scene == path.name for path in paths)

    tile = archive.list(where="scene = 20.tif")[0].tile
    assert archive.remove("3.tif") == [str(paths[3])] and archive.snapshot().removed
    assert all(hit.scene != "3.tif" for exact in (False, True) for hit in archive.query(paths[3], k=500, exact=exact))
    archive.remove(paths[4:12])
    assert not archive.snapshot().removed and archive.info()["tiles"] == 14 * 4 == len(archive.snapshot())
    assert archive.query(tile)[0].scene == "20.tif"


def test_novel_tiles_force_a_refit_and_familiar_ones_do_not(tmp_path, monkeypatch):
    monkeypatch.setattr(upkeep, "CHEAP_REFIT", 0)
    stripes = (
        np.sign(np.sin(np.arange(256) * np.random.default_rng(0).uniform(0.3, 3, (6, 16, 1)))).repeat(16, 1) * 0.15
        + 0.2
    )
    archive = archive_of(scene(tmp_path / "0.tif", mosaic(0, 40)), tmp_path / "a", tile_size=16)
    versions = [archive.info()["metric_version"]]
    for name, values in (("familiar", mosaic(1)), ("novel", stripes)):
        ingest(scene(tmp_path / f"{name}.tif", values), archive.folder)
        versions.append(archive.info()["metric_version"])
    assert versions[0] == versions[1] != versions[2]


def test_a_moved_write_protected_archive_is_read_and_left_alone(sample, copy):
    paths = [copy, *copy.rglob("*")]
    before = [path.stat().st_mtime_ns for path in paths]
    for path in paths:
        path.chmod(0o555)
    assert list(imgret.Archive.open(copy).query(EXAMPLE)) == list(sample.query(EXAMPLE))
    cli("check", "--archive", copy)
    assert [path.stat().st_mtime_ns for path in [copy, *copy.rglob("*")]] == before
    for path in paths:
        path.chmod(0o755)


def test_a_second_writer_is_told_who_holds_the_lock_or_waits(copy, tmp_path):
    path, held, release = scene(tmp_path / "s.tif"), threading.Event(), threading.Event()

    def hold():
        with writer.write_lock(copy):
            held.set()
            release.wait()

    threading.Thread(target=hold, daemon=True).start()
    held.wait()
    with pytest.raises(ArchiveLockedError, match=f"process {os.getpid()}"):
        ingest(path, copy, wait=0)
    threading.Timer(0.3, release.set).start()
    assert ingest(path, copy).scenes == 1


def test_readers_see_only_whole_scenes_while_another_process_writes(tmp_path):
    paths = [scene(tmp_path / f"{seed}.tif", seed=seed) for seed in range(20)]
    archive = archive_of(paths[0], tmp_path / "a")
    script = "import imgret, sys\nfor path in sys.argv[2:]: imgret.ingest(path, sys.argv[1], workers=0)"
    seen = set()
    with subprocess.Popen([sys.executable, "-c", script, archive.folder, *paths]) as process:
        while process.poll() is None:
            hits = archive.query(paths[0], k=100)
            assert hits[0].distance == 0 and len(hits) == 4 * len({hit.scene for hit in hits})
            seen.add(len(hits))
    assert process.returncode == 0 and len(seen) > 3


def test_a_full_disk_loses_nothing(copy, tmp_path):
    """A limit on file size fails writes in the middle, as a full disk does."""
    path = scene(tmp_path / "s.tif", ground(0, 2000, 2000))
    for limit in (20_000, 300_000):
        done = command(
            "ingest",
            path,
            "--archive",
            copy,
            "--workers",
            0,
            preexec_fn=lambda n=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (n, n)),
        )
        assert done.returncode == 2 and "free space" in done.stderr
        assert imgret.Archive.open(copy).info()["scenes"] == 25
    assert archive_of(path, copy).info()["scenes"] == 26
    assert not imgret.Archive.open(copy).check().problems


def test_a_few_kills():
    done = subprocess.run(
        [sys.executable, ROOT / "benchmarks/crashes.py", "--kills", "5"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_memory_grows_with_vectors_not_pixels(tmp_path):
    noise = np.random.default_rng(0).integers(1, 255, (3, 1024, 1024), np.uint8)
    peaks = []
    for count in (10, 100):
        for number in range(count):
            write(tmp_path / f"{count}/{number}.tif", np.roll(noise, number, 2))
        ingesting = [
            *IMGRET,
            "ingest",
            tmp_path / f"{count}",
            "--archive",
            tmp_path / f"a{count}",
            "--features",
            "classic",
        ]
        measure = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        output = subprocess.check_output(
            [sys.executable, "-c", measure, *ingesting, "--tile-size", "512", "--workers", "0"]
        )
        peaks.append(int(output.split()[-1]) * (1 if sys.platform == "darwin" else 1024))
    assert peaks[1] - peaks[0] < 90 * noise.nbytes / 5
