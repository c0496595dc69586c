"""Eruptions among ordinary ground: ranking, alerts and physical figures, beside published rules."""

import csv
import math
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import rasterio
from common import DATA, fresh, run_parts, show
from rasterio.windows import Window

import imgret

sys.path.append(str(Path(__file__).parents[1] / "tools"))
from simulated_heat import glow, trail

BANDS = ("B8A", "B11", "B12")
FRAME = 64
# A frame at a town's edge is kept if it has so many pixels a side.
LEAST_FRAME = 48
# Town frames are weighted to number this many: about 16,000 km², more than a Sentinel-2 scene.
TOWN_FRAMES = 10_000
EXAMPLE = DATA / "volcanoes/scenes/Merapi_2021-08-26.tif"
ANYWHERE = {"crs": "EPSG:32633", "transform": rasterio.Affine(20, 0, 4e5, 0, -20, 42e5)}
SUN_HEIGHT = 0.8
PIXEL_AREA = 400
STEFAN_BOLTZMANN = 5.67e-8

Rule = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
# Tests of single pixels, without the filters that their authors add.
RULES: dict[str, Rule] = {
    "HOTMAP's alpha": lambda nir, swir16, swir22: (
        (swir22 >= 1.4 * swir16) & (swir22 >= 1.4 * nir) & (swir22 >= 0.15)
    ),
    "NHI": lambda nir, swir16, swir22: (
        ((swir22 > 2.88 * swir16) | (swir16 > 3.89 * nir)) & (swir22 > 0.09)
    ),
}


@dataclass(frozen=True)
class Frame:
    """A file, its volcano (None for a town), and whether that is labelled active."""

    path: Path
    site: str | None = None
    active: bool = False


def read(path: Path) -> np.ndarray:
    with rasterio.open(path) as file:
        indexes = [file.descriptions.index(band) + 1 for band in BANDS]
        return np.asarray(file.read(indexes) * file.scales[0])


def write(path: Path, values: np.ndarray, **place: object) -> Path:
    """Reflectance as Sentinel-2 stores it, which saturates at about 1.5."""
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = values.shape
    profile = place or ANYWHERE
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype="uint16", **profile) as file:
        file.write(np.rint(values.clip(0, 1.5) * 1e4).astype(np.uint16))
        file.descriptions = BANDS
        file.scales = [1e-4] * count
        file.update_tags(SUN_ELEVATION=math.degrees(math.asin(SUN_HEIGHT)))
    return path


@cache
def volcano_frames() -> list[Frame]:
    with (DATA / "volcanoes/labels.csv").open() as table:
        return [
            Frame(DATA / "volcanoes/scenes" / row["scene"], row["site"], row["label"] == "active")
            for row in csv.DictReader(table)
        ]


def towns() -> list[Path]:
    return sorted((DATA / "cities").glob("*.tif"))


def town_frames(folder: Path) -> Iterator[Frame]:
    for town in towns():
        values = read(town)
        with rasterio.open(town) as file:
            for row in range(0, file.height - LEAST_FRAME + 1, FRAME):
                for col in range(0, file.width - LEAST_FRAME + 1, FRAME):
                    place = file.window_transform(Window(col, row, FRAME, FRAME))
                    part = values[:, row : row + FRAME, col : col + FRAME]
                    path = folder / f"{row}_{col}_{town.name}"
                    yield Frame(write(path, part, crs=file.crs, transform=place))


def with_source(
    values: np.ndarray, kelvin: float, peak: float, steps: int, random: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Ground with a simulated black body that adds `peak` to swir22, and that body's megawatts."""
    light = glow(kelvin, SUN_HEIGHT)
    share = peak * trail(random, values.shape[1:], steps) / light[2]
    power = STEFAN_BOLTZMANN * kelvin**4 * share.sum() * PIXEL_AREA / 1e6
    return values * (1 - share) + share * light, power


def weighted_precision(ranked: list[Frame], site: str | None, town_weight: float) -> float:
    """The average precision of a ranking of all frames, less those of one site."""
    others = [frame for frame in ranked if frame.site != site]
    active = np.array([frame.active for frame in others])
    weights = np.array([1 if frame.site else town_weight for frame in others])
    return float((active.cumsum() / weights.cumsum())[active].mean())


def ranking() -> None:
    """Each active frame ranks the frames of all other sites, and the towns'."""
    folder = fresh("towns")
    in_towns = list(town_frames(folder / "frames"))
    frames = volcano_frames() + in_towns
    active = [frame for frame in frames if frame.active]
    weight = TOWN_FRAMES / len(in_towns)
    imgret.ingest([frame.path for frame in frames], folder / "archive")
    archive = imgret.Archive.open(folder / "archive")
    by_name = {frame.path.name: frame for frame in frames}

    def by_example(example: Frame) -> float:
        hits = archive.query(example.path, k=len(frames), group="scene")
        return weighted_precision([by_name[hit.scene] for hit in hits], example.site, weight)

    def by_count(name: str, counts: dict[Frame, int]) -> list[str]:
        shuffled = [frames[index] for index in np.random.default_rng(0).permutation(len(frames))]
        ranked = sorted(shuffled, key=lambda frame: -counts.get(frame, 0))
        scores = [weighted_precision(ranked, frame.site, weight) for frame in active]
        hot = [np.mean([counts.get(one, 0) > 0 for one in part]) for part in (in_towns, active)]
        return [name, f"{np.mean(scores):.3f}", *(f"{share:.1%}" for share in hot)]

    own_counts = {by_name[hit.scene]: hit.hot_pixels for hit in archive.list()}
    rows = [
        by_count(name, {frame: int(rule(*read(frame.path)).sum()) for frame in frames})
        for name, rule in RULES.items()
    ]
    rows.append(by_count("imgret's hot pixels", own_counts))
    rows.append(["imgret, by example", f"{np.mean([by_example(one) for one in active]):.3f}"])
    show(["Ranked by", "mAP", "Town frames hot", "Active frames hot"], rows)


def alerts() -> None:
    """A default watch from one volcano meets the others, the towns, and lava simulated in those."""
    folder = fresh("towns-watched")
    random = np.random.default_rng(0)
    home = [frame.path for frame in volcano_frames() if frame.site == "Merapi"]
    news: dict[str, list[Path]] = {
        "Town scenes": [],
        "Active frames": [f.path for f in volcano_frames() if f.active and f.path not in home],
        "Simulated flows in towns": [],
    }
    for town in towns():
        with rasterio.open(town) as file:
            place = {"crs": file.crs, "transform": file.transform}
        burning, _ = with_source(read(town), 1000, 1.4, 30, random)
        news["Town scenes"].append(write(folder / town.name, read(town), **place))
        # Without a date in its name it is an acquisition of its own.
        name = f"lava_{len(news['Town scenes'])}.tif"
        news["Simulated flows in towns"].append(write(folder / name, burning, **place))
    imgret.ingest(home, folder / "archive")
    archive = imgret.Archive.open(folder / "archive")
    archive.add_watch("lava", EXAMPLE)
    imgret.ingest([path for paths in news.values() for path in paths], archive.folder)
    alerted = {alert["scene"] for alert in archive.alerts()}
    tests: dict[str, Callable[[Path], bool]] = {
        name: lambda path, rule=rule: bool(rule(*read(path)).any()) for name, rule in RULES.items()
    }
    tests["imgret"] = lambda path: path.name in alerted
    show(
        ["Alerts on", *tests],
        [
            [f"{name} ({len(paths)})", *(sum(map(test, paths)) for test in tests.values())]
            for name, paths in news.items()
        ],
    )


def radiometry() -> None:
    """Simulated sources in real ground, from file to hit."""
    quiet = [frame.path for frame in volcano_frames() if frame.site == "Mauna_Loa"]
    random = np.random.default_rng(0)
    rows = []
    for ground, paths in (("Volcano", quiet), ("Town", towns())):
        for kelvin in (800, 1100, 1400):
            folder = fresh("sources")
            powers = {}
            for path in paths:
                values, power = with_source(read(path)[:, :FRAME, :FRAME], kelvin, 1, 10, random)
                powers[write(folder / path.name, values).name] = power
            imgret.ingest(folder, folder / "archive", features="classic", workers=0)
            hits = imgret.Archive.open(folder / "archive").list(where="temperature_k > 0")
            errors = np.abs(
                [[h.temperature_k / kelvin - 1, h.power_mw / powers[h.scene] - 1] for h in hits]
            )
            within = int((errors < (0.15, 0.5)).all(1).sum())
            medians = (f"{error:.0%}" for error in np.median(errors, 0))
            rows.append([ground, kelvin, f"{len(hits)} of {len(paths)}", *medians, within])
    header = ["Ground", "K", "Measured", "Median error of K", "Of MW", "Within 15% and 50%"]
    show(header, rows)


def grouping() -> None:
    """Listing the events of one scene that has a simulated vent in each tile."""
    ground = read(towns()[0])[:, :FRAME, :FRAME]
    vent, _ = with_source(ground, 900, 1.4, 10, np.random.default_rng(0))
    rows = []
    for side in (32, 100):
        folder = fresh("events")
        write(folder / "2024-01-01.tif", np.tile(vent.astype(np.float32), (1, side, side)))
        imgret.ingest(folder, folder / "archive", features="classic")
        archive = imgret.Archive.open(folder / "archive")
        start = time.process_time()
        count = len(archive.list(group="event", where="hot_pixels > 0"))
        rows.append([f"{count:,}", f"{time.process_time() - start:.3f}"])
    show(["Events", "CPU s"], rows)


if __name__ == "__main__":
    run_parts(__doc__, ranking, alerts, radiometry, grouping)
