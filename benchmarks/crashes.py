"""Kill ingests, merges and refits at random, and check the archive. Any fault exits with 1."""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import imgret

SCENES_PER_ARCHIVE = 48
TILES_PER_SCENE = 100
# The real command, made to commit after every scene and to say when each stage begins.
DRIVER = """
import sys
from imgret.archive import refitting, writer
from imgret.cli.main import main
from imgret.ingestion import planning, run

def announced(owner, name):
    inner = getattr(owner, name)
    setattr(owner, name, lambda *a, **k: print(name, flush=True) or inner(*a, **k))

announced(planning, "decide")
announced(refitting, "refit")
announced(writer.Change, "merge")
announced(writer.Change, "commit")
run.COMMIT_TILES = 1
writer.GRACE_SECONDS = 0
main(sys.argv[1:])
"""
# The longest wait, in seconds, between the start of a stage and the kill.
STAGES = {"decide": 0.15, "refit": 0.15, "merge": 0.03, "commit": 0.005}


def survivors(mark: str) -> list[psutil.Process]:
    deadline = time.monotonic() + 5
    while True:
        found = [
            p
            for p in psutil.process_iter(["environ"])
            if (p.info["environ"] or {}).get("IMGRET_CRASH") == mark
        ]
        if not found or time.monotonic() > deadline:
            return found
        time.sleep(0.05)


def checked_scenes(folder: Path) -> set[str]:
    with imgret.Archive.open(folder) as archive:
        if problems := archive.check(repair=False).problems:
            raise SystemExit(f"Damaged: {problems}")
        tiles = Counter(hit.scene for hit in archive.list(group="tile"))
        if set(tiles.values()) != {TILES_PER_SCENE} or len(tiles) != archive.info()["scenes"]:
            raise SystemExit(f"A scene is partial or doubled: {tiles}")
        first = archive.list(1)[0]
        if archive.query(first.source)[0].scene != first.scene:
            raise SystemExit("A scene does not find itself")
        return set(tiles)


def main(kills: int, root: Path) -> None:
    chance, mark, done = random.Random(0), uuid.uuid4().hex, Counter()
    sources, folder = root / "scenes", root / "archive"
    ingest = [
        sys.executable,
        "-c",
        DRIVER,
        "ingest",
        sources,
        "--archive",
        folder,
        "--features",
        "classic",
        "--tile-size",
        "16",
        "--workers",
        "1",
    ]

    def add(count: int) -> None:
        for _ in range(count):
            pixels = np.random.default_rng(chance.getrandbits(32)).integers(
                1, 255, (160, 160, 3), np.uint8
            )
            Image.fromarray(pixels).save(sources / f"{len(os.listdir(sources))}.png")

    while done.total() < kills:
        shutil.rmtree(root)
        sources.mkdir(parents=True)
        add(1)
        subprocess.run(ingest, check=True, stdout=subprocess.DEVNULL)
        held = checked_scenes(folder)
        while done.total() < kills and len(os.listdir(sources)) < SCENES_PER_ARCHIVE:
            add(3)
            stage = min(STAGES, key=lambda name: done[name] + 2 * chance.random())
            with subprocess.Popen(
                ingest,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                env=os.environ | {"IMGRET_CRASH": mark},
            ) as process:
                if f"{stage}\n" in process.stdout:
                    time.sleep(chance.uniform(0, STAGES[stage]))
                    process.kill()
            done[stage] += process.returncode == -9
            if left := survivors(mark):
                raise SystemExit(f"Left behind: {left}")
            if lost := held - (held := checked_scenes(folder)):
                raise SystemExit(f"Lost: {lost}")
        subprocess.run(ingest, check=True, stdout=subprocess.DEVNULL)
        if checked_scenes(folder) != set(os.listdir(sources)):
            raise SystemExit("A rerun did not complete the archive")
    print(f"{done.total()} kills, after the start of {dict(done)}: no fault.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().kills, Path(scratch))
