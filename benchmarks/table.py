"""imgret beside the usual recipe, with both sides measured in this run."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import faiss
import million
import numpy as np
import quality
import recipe
import recipe_quality
from common import DATA, IMGRET, ONE_THREAD, WORK, chosen, fresh, median_seconds, run, show

import imgret

BEST = "resnet50"
NETWORKS = ("dinov2", "resnet18")
Row = tuple[str, ...]


def ranking() -> Iterator[Row]:
    imgret.ingest(DATA / "volcanoes/scenes", WORK / "volcanoes")
    ours = imgret.evaluate(
        WORK / "volcanoes",
        DATA / "volcanoes/labels.csv",
        label="active",
        hold_out="site",
        feedback=10,
    )
    theirs = (f"{recipe_quality.eruptions(network):.2f}" for network in NETWORKS)
    yield (
        "Eruptions, other sites (mAP)",
        *theirs,
        f"{ours.mean['map']:.3f}; {ours.with_heat['map']:.3f} for hot examples",
        "0.94; 0.97",
    )
    (after,) = ours.studies["feedback"]
    yield (
        "The same after 10 judged hits, on the rest",
        "",
        "",
        f"{after['with_feedback']['map']:.3f}",
        f"hot-pixel count: {after['hot_pixel_count']['map']:.3f}",
    )

    def rivals(name: str) -> list[quality.Vectors]:
        return [
            lambda _, network=network: recipe_quality.chip_vectors(name, network)
            for network in NETWORKS
        ]

    eurosat, labels = quality.Described.of("eurosat").vectors(), quality.labels_of("eurosat")
    yield (
        "EuroSAT (mAP; P@10)",
        *(
            "{:.3f}; {:.3f}".format(*quality.common_classes(v, labels))
            for v in (*rivals("eurosat"), eurosat)
        ),
        "0.85; 0.92",
    )
    tables = [vectors(labels) for vectors in rivals("eurosat")]
    theirs = (
        f"{quality.rare_class(lambda _, table=table: table, labels)[0]:.2f}" for table in tables
    )
    first, whole, rest = quality.rare_class(eurosat, labels, feedback=True)
    yield "Rare class (mAP)", *theirs, f"{first:.3f}", "0.30"
    yield "The same after 20 judged hits", "", "", f"{whole:.3f}; {rest:.3f} on the rest", "0.50"
    labels = quality.labels_of("ucmerced")
    systems = (
        *rivals("ucmerced"),
        *(quality.Described.of("ucmerced", features).vectors() for features in ("resnet18", BEST)),
    )
    slow, fast, default, best = (
        f"{quality.common_classes(vectors, labels)[0]:.3f}" for vectors in systems
    )
    yield "UC Merced (mAP)", slow, fast, f"{default}; {best} with `{BEST}`", "0.76; 0.83"


def recipe_rate(files: list[Path], network: str) -> float:
    """Tiles per CPU second. Loading the network is left out, in the recipe's favour."""
    recipe.embed([recipe.read_image(files[0])], network)
    start = time.process_time()
    recipe.flat_index(recipe.embed([recipe.read_image(path) for path in files], network))
    return len(files) / (time.process_time() - start)


def ingesting() -> Iterator[Row]:
    files = quality.chip_files("eurosat")
    slow, fast = (recipe_rate(files[::100], network) for network in NETWORKS)
    walls = []
    for features, target in (("resnet18", "60 times"), ("classic", "150 times")):
        cost = run(
            *IMGRET,
            "ingest",
            DATA / "eurosat",
            "--chips",
            "--archive",
            fresh(f"timed-{features}"),
            "--features",
            features,
            "--workers",
            1,
            env=ONE_THREAD,
        )
        rate = len(files) / cost.cpu
        yield (
            f"Ingest of EuroSAT, `{features}` (tiles per CPU second)",
            f"{slow:.1f}",
            f"{fast:.0f}",
            f"{rate:.0f}: {rate / slow:.0f} times",
            target,
        )
        walls.append(cost.wall)
    two = run(
        *IMGRET, "ingest", DATA / "eurosat", "--chips", "--archive", fresh("timed"), "--workers", 2
    ).wall
    yield "Two workers against one: EuroSAT", "", "", f"{walls[0] / two:.2f} times", "1.8 times"
    scenes = (*IMGRET, "ingest", DATA / "volcanoes/scenes", "--archive")
    for features, target in (("classic", "150 times"), ("resnet18", "60 times")):
        cost = run(*scenes, fresh("timed"), "--features", features, "--workers", 1, env=ONE_THREAD)
        rate = imgret.Archive.open(WORK / "timed").info()["tiles"] / cost.cpu
        yield (
            f"Ingest of the volcanoes, `{features}`",
            f"{slow:.1f}",
            f"{fast:.0f}",
            f"{rate:.0f}: {rate / slow:.0f} times",
            target,
        )
    one, two = cost.wall, run(*scenes, fresh("timed"), "--workers", 2).wall
    yield "Two workers against one: the volcanoes", "", "", f"{one / two:.2f} times", "1.8 times"
    sizes = [
        sum(path.stat().st_size for path in (WORK / name).rglob("*"))
        / imgret.Archive.open(WORK / name).info()["tiles"]
        / 1024
        for name in ("timed", "timed-resnet18")
    ]
    yield (
        "Disk per tile (KB)",
        "1.5 and the chips",
        "2.0 and the chips",
        "{:.2f} for scenes; {:.2f} for chip files".format(*sizes),
        "2.5",
    )


def querying() -> Iterator[Row]:
    archive = imgret.Archive.open(million.million())
    tiles, random, scans = million.some_tiles(archive, 1000), np.random.default_rng(0), []
    found = million.recall(archive, tiles[:200])
    ours = median_seconds(archive.query, tiles[200:])
    for network in NETWORKS:
        real = recipe_quality.chip_vectors("eurosat", network)
        index = recipe.flat_index(
            real[random.integers(len(real), size=len(archive.snapshot()))]
        )  # a scan's time ignores content
        scans.append(
            median_seconds(lambda query, index=index: index.search(query[None], 10), real[:20])
        )
    yield (
        "Warm query by tile, a million tiles (ms)",
        *(f"{1e3 * scan:.0f}" for scan in scans),
        f"{1e3 * ours:.2f}: {scans[0] / ours:.0f} times, recall {found:.3f}",
        "100 times, recall 0.98",
    )

    patch = quality.chip_files("eurosat")[0]
    quality.Described.of("eurosat")
    faiss.write_index(
        recipe.flat_index(recipe_quality.chip_vectors("eurosat", "dinov2")),
        str(WORK / "eurosat.faiss"),
    )
    theirs = min(
        run(
            sys.executable,
            recipe.__file__,
            WORK / "eurosat.faiss",
            patch,
            env={"HF_HUB_OFFLINE": "1"},
        ).wall
        for _ in range(3)
    )
    ours = min(
        run(*IMGRET, "query", "--archive", WORK / "eurosat-resnet18", "--like", patch).wall
        for _ in range(3)
    )
    yield (
        "Query with a patch, whole process (s)",
        f"{theirs:.1f}",
        "",
        f"{ours:.2f}: {theirs / ours:.1f} times",
        "5 times, about 1 s",
    )


if __name__ == "__main__":
    rows = (row for part in chosen(__doc__, ranking, ingesting, querying) for row in part())
    show(["", "Usual recipe", "Its fast variant", "imgret", "Target"], rows)
