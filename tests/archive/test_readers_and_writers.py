import os
import resource
import subprocess
import sys
import threading

import pytest
from builders import (
    ROOT,
    SAMPLE,
    archive_of,
    cli,
    command,
    ground,
    ingest,
    scene,
)

import imgret
from imgret.archive import locking
from imgret.errors import ArchiveLockedError

EXAMPLE = SAMPLE / "simulated_flow.tif"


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
        with locking.write_lock(copy, 10):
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
    script = (
        "import imgret, sys\nfor path in sys.argv[2:]: imgret.ingest(path, sys.argv[1], workers=0)"
    )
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
        [sys.executable, ROOT / "benchmarks/crashes.py", "--kills", "5"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
