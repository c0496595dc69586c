"""Named volcanoes: alerts on change, places as a filter, and a large bulletin."""

import csv
import datetime
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import rasterio
from common import DATA, IMGRET, WORK, fresh, run, run_parts, show
from simulated import texture
from towns import write

import imgret

VOLCANOES = DATA / "tables/gvp_volcanoes.csv"
# A frame is clear if less than this share of it is cloud.
CLEAR = 0.5
PLACES = 100
YEARS = 10
# Sentinel-2's days between passes.
REVISIT = 5
# Reflectance in near infrared, swir16 and swir22.
GROUND, CLOUD, LAVA = np.reshape([0.3, 0.2, 0.1, 0.7, 0.55, 0.45, 0.1, 0.3, 0.8], (3, 3, 1, 1))


def replay() -> None:
    """Each frame is ingested on its own, in order of date, under three watches."""
    with (DATA / "volcanoes/labels.csv").open() as stream:
        frames = sorted(csv.DictReader(stream), key=lambda frame: frame["date"])
    archive = imgret.Archive.create(fresh("changes"))
    archive.add_places(VOLCANOES)
    archive.add_watch("onset and surge", on="onset,surge")
    archive.add_watch("onset", on="onset")
    for number, frame in enumerate(frames):
        imgret.ingest(DATA / "volcanoes/scenes" / frame["scene"], archive.folder, workers=0)
        if not number:
            example = DATA / "volcanoes/scenes/Merapi_2021-08-26.tif"
            archive.add_watch("by example", example, backlog=True)

    cloud = {hit.scene: hit.cloud for hit in archive.list(group="scene", k=len(frames))}
    seen = [one for one in frames if one["label"] == "active" or cloud[one["scene"]] < CLEAR]
    quiet = {frame["scene"] for frame in frames if frame["label"] == "quiet"}
    rows = []
    for watch in archive.watches():
        alerted = [alert["scene"] for alert in archive.alerts(watch.name)]
        shares = []
        for changes in (_changes(frames, cloud), _changes(seen, cloud)):
            caught = len(changes.intersection(alerted))
            shares.append(f"{caught} of {len(changes)} ({caught / len(changes):.2f})")
        rows.append([watch.name, *shares, len(alerted), sum(one in quiet for one in alerted)])
    show(["Watch", "Next frame", "Past cloudy frames", "Alerts", "On frames labelled quiet"], rows)


def _changes(frames: list[dict[str, str]], cloud: dict[str, float]) -> set[str]:
    """The frames labelled active that follow a clear one of their site labelled quiet."""
    return {
        now["scene"]
        for before, now in pairwise(sorted(frames, key=lambda frame: frame["site"]))
        if before["site"] == now["site"]
        and (before["label"], now["label"]) == ("quiet", "active")
        and cloud[before["scene"]] < CLEAR
    }


def _decade(places: int) -> Path:
    """An archive of simulated volcanoes, each with episodes of heat, under cloud half the time."""
    folder = WORK / f"decade-{places}"
    if (folder / "archive").exists():
        return folder / "archive"
    random = np.random.default_rng(0)
    first = datetime.date(2015, 1, 1)
    folder.mkdir(parents=True, exist_ok=True)
    lines = ["name,lon,lat"]
    for place in range(places):
        lon, lat = -170 + 3.3 * place, 10.0
        lines.append(f"Volcano {place},{lon + 0.006},{lat - 0.006}")
        ground = GROUND * (0.8 + 0.2 * texture(place, 64, 64))
        corner = rasterio.Affine(1.82e-4, 0, lon, 0, -1.8e-4, lat)
        side = 0
        for day in range(0, YEARS * 365, REVISIT):
            side = int(np.clip(side + random.integers(-2, 3), -10, 20))
            values = ground.copy()
            if random.random() < 0.5:
                values[:] = CLOUD + ground / 10
            elif side > 0:
                values[:, 32 : 32 + side, 32 : 32 + side] = LAVA
            path = folder / f"scenes/{place}/{first + datetime.timedelta(day)}.tif"
            write(path, values, crs="EPSG:4326", transform=corner)
    (folder / "places.csv").write_text("\n".join(lines))
    imgret.ingest(folder / "scenes", folder / "archive", features="classic")
    imgret.Archive.open(folder / "archive").add_places(folder / "places.csv")
    return folder / "archive"


def bulletin() -> None:
    """Beside the time that it takes only to open every scene's file and read it."""
    rows = []
    for places in (PLACES // 10, PLACES):
        archive = _decade(places)
        page = WORK / "bulletin.html"
        ours = run(*IMGRET, "bulletin", "--archive", archive, "-o", page)
        read = "import sys, pathlib, rasterio\nfor p in pathlib.Path(sys.argv[1]).rglob('*.tif'):"
        peer = run(sys.executable, "-c", f"{read} rasterio.open(p).read()", archive.parent)
        scenes = places * len(range(0, YEARS * 365, REVISIT))
        size = f"{page.stat().st_size / 1e6:.1f}"
        times = [f"{ours.wall:.1f}", f"{ours.wall / peer.wall:.2f}", f"{ours.megabytes:.0f}"]
        hot = len(imgret.Archive.open(archive).list(where="hot_area > 0"))
        rows.append([places, f"{scenes:,}", f"{hot:,}", *times, size])
    show(["Places", "Scenes", "Hot", "Seconds", "To reading them", "Peak MB", "Page MB"], rows)


if __name__ == "__main__":
    run_parts(__doc__, replay, bulletin)
