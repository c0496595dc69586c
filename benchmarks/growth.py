"""A growing archive's ranking and alerts, and the Venus scores."""

import csv

import numpy as np
from common import DATA, WORK, fresh, run_parts, show
from quality import chip_files

import imgret

RUNS = 100


def in_runs() -> None:
    files = chip_files("eurosat")
    orders = {
        "at once": [files],
        "in 100 runs, shuffled": np.array_split(np.random.default_rng(0).permutation(files), RUNS),
    }
    orders["in 100 runs, class after class"] = np.array_split(files, RUNS)
    rows = []
    for name, parts in orders.items():
        folder = fresh("growing")
        for part in parts:
            imgret.ingest(list(part), folder, chips=True, workers=0)
        rows.append([name, f"{imgret.evaluate(folder, 'folders').mean['map']:.3f}"])
    show(["EuroSAT added", "mAP, every chip as a query"], rows)


def alerts() -> None:
    """Each site's frames, a year at a time, meet a watch made from one frame of another site."""
    with (DATA / "volcanoes/labels.csv").open() as stream:
        frames = sorted(csv.DictReader(stream), key=lambda frame: frame["date"])
    imgret.ingest(DATA / "volcanoes/scenes", WORK / "volcanoes")
    hot = imgret.Archive.open(WORK / "volcanoes").list(where="hot_pixels > 3")
    by_name, rows, totals = {frame["scene"]: frame for frame in frames}, [], np.zeros(3, int)
    for site in sorted({frame["site"] for frame in frames}):
        example = next(
            hit
            for hit in hot
            if by_name[hit.scene]["label"] == "active" and by_name[hit.scene]["site"] != site
        )
        imgret.ingest(example.source, fresh("replay"), workers=0)
        archive, own = (
            imgret.Archive.open(WORK / "replay"),
            [frame for frame in frames if frame["site"] == site],
        )
        archive.add_watch("lava", example.source)
        for year in sorted({frame["date"][:4] for frame in own}):
            imgret.ingest(
                [
                    DATA / "volcanoes/scenes" / frame["scene"]
                    for frame in own
                    if frame["date"][:4] == year
                ],
                archive.folder,
                workers=0,
            )
        raised = [by_name[alert["scene"]]["label"] for alert in archive.alerts()]
        counts = [
            sum(frame["label"] == "active" for frame in own),
            len(raised),
            raised.count("active"),
        ]
        rows.append([site, *counts])
        totals += counts
    show(["Site", "Active frames", "Alerts", "Right"], [*rows, ["all", *totals]])
    print(f"Precision {totals[2] / totals[1]:.3f}, recall {totals[2] / totals[0]:.3f}\n")


def venus() -> None:
    rows = []
    for options in ({}, {"overlap": 0.5}, {"tile_size": 32, "overlap": 0.5}):
        imgret.ingest(DATA / "venus/images", fresh("venus"), **options)
        result = imgret.evaluate(WORK / "venus", DATA / "venus/labels.csv", hold_out="scene")
        name = (
            " ".join(f"--{key.replace('_', '-')} {value}" for key, value in options.items())
            or "defaults"
        )
        rows.append(
            [
                name,
                *(f"{result.mean[key]:.3f}" for key in ("map", "P_10", "ndcg")),
                f"{result.systems[-1]['mean']['map']:.3f}",
            ]
        )
    show(["Venus, ingested with", "mAP", "P@10", "nDCG", "mAP by chance"], rows)


if __name__ == "__main__":
    run_parts(__doc__, in_runs, alerts, venus)
