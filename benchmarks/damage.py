"""Flip one bit at a time in an archive's files, check it, and compare its answers with before."""

import argparse
import logging
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import imgret
from imgret.archive.checking import check_archive

SAMPLE = Path(__file__).parents[1] / "sample_tiles"
EXAMPLE = SAMPLE / "simulated_flow.tif"
FAULTS = ("unnoticed", "crashed", "changed, and not reported", "lost an undamaged scene")


def build(folder: Path) -> Path:
    """Two segments, attributes, a watch with its own metric, and alerts. No source is left."""
    scenes = sorted(shutil.copytree(SAMPLE / "scenes", folder / "scenes").iterdir())
    options: dict[str, Any] = {"features": "classic", "workers": 0}
    imgret.ingest(scenes[:18], folder / "archive", **options)
    with imgret.Archive.open(folder / "archive") as archive:
        archive.add_watch("lava", EXAMPLE)
    imgret.ingest(scenes, folder / "archive", attributes=SAMPLE / "annotations.csv", **options)
    shutil.rmtree(folder / "scenes")
    return folder / "archive"


def answers(folder: Path, without: tuple[str, ...] = ()) -> dict[str, Any]:
    """What it says of every scene but some, each tile under its id."""
    with imgret.Archive.open(folder) as archive:
        hits = [*archive.query(EXAMPLE, k=1000, group="tile"), *archive.list(group="scene")]
        archive.query(EXAMPLE, k=3)  # through Annoy
        archive.info()
        return {
            "hits": sorted(
                (vars(hit) | {"rank": None} for hit in hits if hit.source not in without), key=str
            ),
            "alerts": archive.alerts(),
            "watches": archive.watches(),
        }


def flips(archive: Path, count: int) -> Iterator[tuple[str, str]]:
    """The kind of file and the outcome of each. Every file in use is as likely as any other."""
    with imgret.Archive.open(archive) as opened:
        names = [f"data/{name}" for name in opened.snapshot().files]
    names.sort(key=lambda name: (name.partition(".")[2], (archive / name).stat().st_size))
    # The catalogue counts as much as all of them, since it is so much more varied.
    names += ["catalogue.sqlite"] * len(names) + [next(archive.glob("*.spare")).name]
    random = np.random.default_rng(0)
    for _ in range(count):
        name = names[random.integers(len(names))]
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copytree(archive, Path(scratch, "copy"))
            content = bytearray((copy / name).read_bytes())
            content[random.integers(len(content))] ^= 1 << random.integers(8)
            (copy / name).write_bytes(content)
            yield name.split(".")[1 if name.startswith("data") else -1], _outcome(archive, copy)


def _outcome(original: Path, copy: Path) -> str:
    try:
        result = check_archive(copy, repair=True, drop=False, wait=0)
        after = answers(copy, result.set_aside)
        with imgret.Archive.open(copy) as archive:
            searched = archive.snapshot().scene_count + len(result.set_aside)
    except Exception:
        logging.exception("After the check:")
        return "crashed"
    if not result.problems:
        return "unnoticed"
    if searched != len(list((SAMPLE / "scenes").iterdir())) or len(result.set_aside) > 1:
        return "lost an undamaged scene"
    if after == answers(original, result.set_aside):
        return "one scene set aside" if result.set_aside else "the same answers"
    is_refit = any(".metric.npz" in problem for problem in result.problems)
    return "fitted again" if is_refit else "changed, and not reported"


def main() -> None:
    from tabulate import tabulate

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flips", type=int, default=1000)
    logging.getLogger("imgret").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        counts = Counter(flips(build(Path(scratch)), parser.parse_args().flips))
    rows = [(*key, count) for key, count in sorted(counts.items())]
    print(tabulate(rows, ["Flipped in", "After the check", "Flips"], "github"))
    if any(outcome in FAULTS for _, outcome in counts):
        raise SystemExit("Some damage did harm.")


if __name__ == "__main__":
    main()
