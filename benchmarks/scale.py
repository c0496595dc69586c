"""Large inputs: up to ten million tiles, 10,000 queries, and scenes of full size and more."""

import os
import shutil
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import million
import numpy as np
import quality
import simulated
from common import IMGRET, WORK, fresh, median_seconds, run, run_parts, serving, show
from objects import SCENES

import imgret
from imgret.archive.catalogue import Catalogue
from imgret.archive.snapshot import Snapshot
from imgret.archive.stored_files import DATA, StoredFile, new_stem, write_array
from imgret.archive.writer import Change
from imgret.io.files import fingerprint
from imgret.search.filters import Filter

COPIES = 10


def filters() -> None:
    archive = imgret.Archive.open(million.million())
    tiles, rows = million.some_tiles(archive, 15), []
    cases = {
        "no filter, exact": {"exact": True},
        "a tile filter": {"where": ["cloud < 50%"]},
        "a date filter": {"before": "2020-03-08"},
        "a large box": {"bbox": "-180,30,-78,45"},
        "a rare tile filter": {"where": ["cloud = 0", "date = 2020-01-02"]},
        "a small box": {"bbox": "-178.0,37.5,-177.94,37.55"},
    }
    for name, options in cases.items():
        conditions = Filter(**{name: value for name, value in options.items() if name != "exact"})
        passing = len(conditions.rows(archive.snapshot()))
        seconds = median_seconds(
            lambda tile, options=options: archive.query(tile, **options), tiles
        )
        rows.append([name, f"{passing / len(archive.snapshot()):.2%}", f"{1e3 * seconds:.0f}"])
    with serving(archive.folder) as ask:
        clicks = [
            {"like": [{"scene": tile[:16], "point": [900, 900]}], "group": "event"}
            for tile in tiles
        ]
        marked = [
            {
                "like": [{"tile": t} for t in (tile, *tiles[:5])],
                "unlike": [{"tile": t} for t in tiles[5:10]],
            }
            for tile in tiles[10:]
        ]
        for name, questions in (
            ("a click on the page, 24 events", clicks),
            ("searching again with 10 marks", marked),
        ):
            seconds = median_seconds(lambda question: ask("search", question), questions)
            rows.append([name, "", f"{1e3 * seconds:.0f}"])
    show(["A million tiles", "Passing", "ms"], rows)


def matches() -> None:
    """Among a million tiles, whose cells are those of real ones. The peer only reads them."""
    archive = imgret.Archive.open(million.million())
    scene = SCENES / "003.jpg"
    (cells,) = (segment.cells for segment in archive.snapshot().segments)
    reading = median_seconds(lambda _: cells.max(), range(3))
    rows = []
    for width, height in ((30, 30), (77, 70), (150, 50), (300, 280)):
        example = imgret.Example(scene, window=(100, 250, width, height))
        seconds = median_seconds(lambda like: archive.query(like, group="match"), [example] * 3)
        rows.append([f"{width} x {height}", f"{seconds:.2f}", f"{seconds / reading:.1f}"])
    query = (*IMGRET, "query", "--archive", archive.folder, "--group", "match", "--like")
    whole = min(run(*query, f"{scene}@100,250,77,70").wall for _ in range(3))
    rows.append(["77 x 70, as a process", f"{whole:.2f}", f"{whole / reading:.1f}"])
    show(["A box of", "s", "Against one pass of NumPy over the cells"], rows)


def evaluation() -> None:
    quality.Described.of("eurosat")
    folder = WORK / "eurosat-resnet18"
    snapshot = imgret.Archive.open(folder).snapshot()
    vectors, start = snapshot.vectors(snapshot.live_rows()), time.perf_counter()
    for part in np.array_split(vectors, 50):
        np.argsort(np.vecdot(vectors, vectors) - 2 * part @ vectors.T)
    bare, start = time.perf_counter() - start, time.perf_counter()
    imgret.evaluate(folder, "folders")
    ours = time.perf_counter() - start
    memory = run(*IMGRET, "evaluate", "--archive", folder, "--annotations", "folders").megabytes
    show(
        ["10,000 queries on 10,000 tiles", "Bare NumPy", "Ratio", "Peak MB"],
        [[f"{ours:.1f} s", f"{bare:.1f} s", f"{ours / bare:.2f}", f"{memory:.0f}"]],
    )


def large_scenes() -> None:
    rows = []
    for side, suffix in ((10_980, "jp2"), (10_980, "tif"), (21_960, "tif")):
        cost = run(
            *IMGRET, "ingest", simulated.sentinel_2(side, suffix), "--archive", fresh("timed")
        )
        rows.append(
            [
                f"{side:,} px, {suffix}",
                imgret.Archive.open(WORK / "timed").info()["tiles"],
                f"{cost.wall:.0f}",
                f"{cost.cpu:.0f}",
                f"{cost.megabytes:.0f}",
            ]
        )
    show(
        ["A simulated Sentinel-2 product", "Tiles", "Wall s", "CPU s", "Peak MB of any process"],
        rows,
    )


def ten_million() -> Path:
    """Ten copies of the million-tile segment. They share only descriptors, which no query reads."""
    folder = shutil.copytree(million.million(), fresh("ten-million"))
    with closing(Catalogue(folder)) as catalogue:
        change = Change(Snapshot(catalogue))
        (segment,) = change.snapshot.segments
        scenes = change.snapshot.scenes
        for copy in range(1, COPIES):
            tiles, shift = segment.tiles.copy(), copy * len(scenes)
            tiles["scene"] += shift
            record = replace(
                segment.record,
                first_scene=1 + shift,
                last_scene=len(scenes) + shift,
                contents=new_stem(),
                vectors=new_stem(),
            )
            (_, *old), (new_tiles, *new) = (
                [folder / DATA / name for name in r.files] for r in (segment.record, record)
            )
            write_array(new_tiles, [tiles], tiles.dtype, tiles.shape)
            for source, target, how in zip(old, new, (os.link, *[shutil.copy] * 3), strict=True):
                how(source, target)
            change.records.append(record)
            change.written += map(StoredFile.of, (new_tiles, *new))
            for scene in scenes:
                key = fingerprint(scene.serial, copy)
                catalogue.scenes.add(replace(scene, serial=scene.serial + shift, key=key))
        change.fit = replace(change.fit, fitted_tiles=COPIES * change.fit.fitted_tiles)
        change.commit()
    return folder


def very_large() -> None:
    rows = []
    for name, folder in (
        ("50,000", shutil.copytree(million.seed_archive(), fresh("small"))),
        ("10 million", ten_million()),
    ):
        adding = run(*IMGRET, "ingest", simulated.picture(1024), "--archive", folder).wall
        archive = imgret.Archive.open(folder)
        tiles = million.some_tiles(archive, 300)
        median_seconds(archive.query, tiles[:100])
        query = median_seconds(archive.query, tiles[100:])
        rows.append(
            [
                name,
                f"{adding:.2f}",
                f"{1e3 * query:.2f}",
                f"{run(*IMGRET, 'query', '--archive', folder, '--like', tiles[0]).wall:.2f}",
            ]
        )
    show(
        ["Tiles", "Adding a scene of 256 tiles (s)", "Warm query (ms)", "Query as a process (s)"],
        rows,
    )


def upkeep() -> None:
    """On the archive that `very_large` leaves."""
    start = (
        "import sys, pathlib; from imgret.archive import refitting, snapshot, writer; "
        "c = writer.Change(snapshot.Snapshot.open(pathlib.Path(sys.argv[1])));"
    )
    steps = {
        "Merging into a million-tile segment": "c.merge(c.records[-2:])",
        "Refitting ten million tiles": "refitting.refit(c)",
    }
    for name, step in steps.items():
        cost = run(sys.executable, "-c", f"{start} {step}; c.commit()", WORK / "ten-million")
        show(["", "Wall s", "Peak MB"], [[name, f"{cost.wall:.0f}", f"{cost.megabytes:.0f}"]])
    fresh("ten-million")


if __name__ == "__main__":
    run_parts(__doc__, filters, matches, evaluation, large_scenes, very_large, upkeep)
