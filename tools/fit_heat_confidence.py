"""Fit the confidence of hot objects, print held-out figures, and write the coefficients.

It reads `volcanoes` and `cities` in the folder that IMGRET_DATA names. Heat is the best region of
each active frame, and simulated black bodies in both kinds of ground. Not heat is every region of
the towns and the quiet frames, and simulated aircraft and cloud. Each kind appears clipped to 8
bits and whole, sharper and softer, so that the model cannot tell them apart by their files.
"""

import csv
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from scipy import ndimage, optimize, special
from simulated_heat import recorded, trail, with_aircraft, with_cloud, with_heat

from imgret.heat.artefacts import is_artefact
from imgret.heat.candidates import seeds
from imgret.heat.evidence import FEATURES, gather_evidence
from imgret.heat.survey import survey_regions
from imgret.scenes.infrared import Infrared

OUT = Path(__file__).parents[1] / "imgret/heat/coefficients.py"
METRES = 20.0
FRAME = 64
PREVIEW_CEILING = 0.4
# Physics gives each feature's sign. The fit may only choose its size.
AGAINST = ("swir16_slope", "nir_peak", "grain", "ground_brightness")
# The penalty on the squares of the standardised weights.
PENALTY = 5.0


@dataclass(frozen=True)
class Kind:
    """A kind of sample. Of a picture of heat only the best region counts; of others, all do."""

    name: str
    heat: bool
    weight: float


ACTIVE = Kind("active frames", True, 1.5)
SHARPENED = Kind("active frames, sharpened", True, 0.4)
# Many frames labelled quiet hold faint heat.
QUIET = Kind("quiet frames", False, 0.05)
TOWN = Kind("town scenes", False, 1.0)
CLIPPED_TOWN = Kind("town scenes, clipped to 8 bits", False, 0.5)
SOFT_TOWN = Kind("town scenes, softened", False, 0.3)
TOWN_FLOW = Kind("simulated flows in towns", True, 0.15)
# A town's own fires and furnaces look the same, and are among the samples of no heat.
TOWN_VENT = Kind("simulated vents in towns", True, 0.025)
VOLCANO_HEAT = Kind("simulated heat on volcanoes", True, 0.1)
SHARP_HEAT = Kind("simulated heat with hard edges", True, 0.4)
AIRCRAFT = Kind("simulated aircraft", False, 0.2)
CLOUD = Kind("simulated cloud", False, 0.03)


@dataclass(frozen=True, eq=False)
class Picture:
    """The evidence of a picture's regions, and the frames of `FRAME` pixels that each touches."""

    kind: Kind
    site: str
    table: np.ndarray
    frames: list[set[tuple[int, int]]]
    frame_count: int


def examine(kind: Kind, site: str, infrared: Infrared, within: np.ndarray | None = None) -> Picture:
    """`within` keeps only the regions that touch it."""
    tables, frames = [np.zeros((0, len(FEATURES)))], []
    for survey in survey_regions(infrared, seeds(infrared), METRES):
        groups = survey.body.groups
        kept = ~is_artefact(survey)
        if within is not None:
            kept &= groups.sum(within[survey.rows, survey.cols]) > 0
        tables.append(gather_evidence(survey).table()[kept])
        places = np.c_[survey.rows, survey.cols] // FRAME
        frames += [set(map(tuple, places[groups.owner == n])) for n in np.flatnonzero(kept)]
    frame_count = round(infrared.swir22.size / FRAME**2)
    return Picture(kind, site, np.concatenate(tables), frames, frame_count)


def read(path: Path) -> np.ndarray:
    with rasterio.open(path) as file:
        numbers = [file.descriptions.index(name) + 1 for name in ("B8A", "B11", "B12")]
        scale = file.scales[0] if file.scales[0] != 1 else 1e-4
        return np.asarray(file.read(numbers) * scale)


def any_depth(values: np.ndarray, random: np.random.Generator) -> Infrared:
    if random.random() < 0.3:
        return recorded(values, PREVIEW_CEILING)
    return recorded(values, 1.5, 15000)


def simulated(
    kind: Kind, site: str, ground: np.ndarray, steps: int, random: np.random.Generator
) -> Picture:
    shape = trail(random, ground.shape[1:], steps)
    peak = np.exp(random.uniform(np.log(0.5), np.log(1.5)))
    values = with_heat(ground, shape, random.uniform(700, 1300), peak)
    return examine(kind, site, any_depth(values, random), shape == 1)


def hard_edged(site: str, ground: np.ndarray, random: np.random.Generator) -> Picture:
    """A source without the rim that a sensor's blur gives, often bright enough to saturate."""
    shape = trail(random, ground.shape[1:], int(random.integers(1, 6))) > random.uniform(0.3, 1)
    peak = np.exp(random.uniform(np.log(0.6), np.log(6)))
    values = with_heat(ground, shape, random.uniform(900, 1700), peak)
    return examine(SHARP_HEAT, site, recorded(values, random.uniform(1, 1.6), 15000), shape)


def volcano_pictures(folder: Path, random: np.random.Generator) -> Iterator[Picture]:
    with (folder / "labels.csv").open() as table:
        rows = list(csv.DictReader(table))
    for row in rows:
        site, values = row["site"], read(folder / "scenes" / row["scene"])
        if row["label"] == "active":
            yield examine(ACTIVE, site, recorded(values, PREVIEW_CEILING))
            detail = values - ndimage.gaussian_filter(values, (0, 0.7, 0.7))
            sharper = values + 0.7 * detail + random.normal(0, 0.001, values.shape)
            sharper = np.where(values < values.max(), sharper, values)
            yield examine(SHARPENED, site, recorded(sharper, PREVIEW_CEILING))
            continue
        yield examine(QUIET, site, recorded(values, PREVIEW_CEILING))
        ground = values[:, :FRAME, :FRAME]
        # Ground that is already clipped, or is fill, cannot be mixed with.
        if np.mean((ground[1] > 0) & (ground[1] < 0.9 * PREVIEW_CEILING)) < 0.95:
            continue
        for steps in (1, 4, 20):
            noisy = ground + random.normal(0, random.uniform(0, 0.005), ground.shape)
            yield simulated(VOLCANO_HEAT, site, noisy, steps, random)
            yield hard_edged(site, noisy, random)
        yield examine(AIRCRAFT, site, any_depth(with_aircraft(ground, random), random))
        yield examine(CLOUD, site, any_depth(with_cloud(ground, random), random))


def town_pictures(folder: Path, random: np.random.Generator) -> Iterator[Picture]:
    for path in sorted(folder.glob("*.tif")):
        site, values = path.name.partition("_")[0], read(path)
        yield examine(TOWN, site, recorded(values))
        yield examine(CLIPPED_TOWN, site, recorded(values, PREVIEW_CEILING))
        yield examine(SOFT_TOWN, site, recorded(ndimage.gaussian_filter(values, (0, 0.45, 0.45))))
        for row in range(0, values.shape[1] - FRAME, FRAME):
            for col in range(0, values.shape[2] - FRAME, FRAME):
                ground = values[:, row : row + FRAME, col : col + FRAME]
                yield simulated(TOWN_FLOW, site, ground, 30, random)
                yield simulated(TOWN_VENT, site, ground, int(random.integers(1, 6)), random)


def fit(pictures: list[Picture]) -> tuple[np.ndarray, float]:
    """The weights and intercept. Which region of a picture is its best is settled in turns."""
    pictures = [picture for picture in pictures if len(picture.table)]
    everything = np.concatenate([picture.table for picture in pictures])
    centre = everything.mean(axis=0)
    scale = everything.std(axis=0) * [-1 if name in AGAINST else 1 for name in FEATURES]
    solution = np.ones(len(FEATURES) + 1)
    for _ in range(3):
        weights = solution[:-1] / scale
        tables = [
            picture.table[[np.argmax(picture.table @ weights)]]
            if picture.kind.heat
            else picture.table
            for picture in pictures
        ]
        counts = [len(table) for table in tables]
        solution = logistic_regression(
            (np.concatenate(tables) - centre) / scale,
            np.repeat([picture.kind.heat for picture in pictures], counts),
            np.repeat([picture.kind.weight for picture in pictures], counts),
        )
    weights = solution[:-1] / scale
    return weights, float(solution[-1] - centre @ weights)


def logistic_regression(table: np.ndarray, heat: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Penalised weights that are not negative, then the intercept."""
    design = np.c_[table, np.ones(len(table))]
    penalty = np.append(np.full(table.shape[1], PENALTY), 0)

    def loss(solution: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = design @ solution
        value = weight @ (np.logaddexp(0, log_odds) - heat * log_odds)
        slope = design.T @ (weight * (special.expit(log_odds) - heat))
        return value + penalty @ solution**2 / 2, slope + penalty * solution

    bounds = [(0, None)] * table.shape[1] + [(None, None)]
    return np.asarray(optimize.minimize(loss, np.zeros(len(penalty)), jac=True, bounds=bounds).x)


def leave_each_site_out(pictures: list[Picture]) -> dict[str, tuple[np.ndarray, float]]:
    sites = sorted({picture.site for picture in pictures})
    return {site: fit([other for other in pictures if other.site != site]) for site in sites}


def shares_hot(
    pictures: list[Picture], models: dict[str, tuple[np.ndarray, float]]
) -> dict[str, float]:
    """For each kind, the share of pictures with a likely region, each by its site's model."""
    hot: dict[str, list[bool]] = {}
    hot_frames = frames = 0
    for picture in pictures:
        weights, intercept = models[picture.site]
        likely = np.flatnonzero(picture.table @ weights + intercept >= 0)
        hot.setdefault(picture.kind.name, []).append(len(likely) > 0)
        if picture.kind is TOWN:
            hot_frames += len(set().union(*(picture.frames[number] for number in likely)))
            frames += picture.frame_count
    shares = {name: float(np.mean(flags)) for name, flags in hot.items()}
    return shares | {"town frames": hot_frames / frames}


def write_coefficients(weights: np.ndarray, intercept: float) -> None:
    lines = [
        '"""The weights of the evidence, written by tools/fit_heat_confidence.py.',
        "",
        "Fitted on 511 Sentinel-2 frames of seven volcanoes (labelled by Haas, Harder and Sator),",
        "24 scenes of twelve cities (OSCD), and simulated heat, aircraft and cloud in them.",
        '"""',
        "",
        f"INTERCEPT = {intercept:.3f}",
        "WEIGHTS = {",
        *(f'    "{name}": {weight:.3f},' for name, weight in zip(FEATURES, weights, strict=True)),
        "}",
    ]
    OUT.write_text("\n".join(lines) + "\n")


def all_pictures(data: Path) -> list[Picture]:
    random = np.random.default_rng(0)
    return [*volcano_pictures(data / "volcanoes", random), *town_pictures(data / "cities", random)]


def main() -> None:
    pictures = all_pictures(Path(os.environ["IMGRET_DATA"]))
    model = fit(pictures)
    models = leave_each_site_out(pictures)
    fitted = shares_hot(pictures, dict.fromkeys(models, model))
    held_out = shares_hot(pictures, models)
    print(f"{'Share with likely heat':34}{'fitted':>8}{'site held out':>15}")
    for name in fitted:
        print(f"{name:34}{fitted[name]:8.3f}{held_out[name]:15.3f}")
    write_coefficients(*model)


if __name__ == "__main__":
    main()
