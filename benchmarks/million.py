"""A large archive of real descriptors, loaded through the real commit."""

import datetime
from contextlib import closing
from pathlib import Path

import numpy as np
import shapely
from common import WORK, fresh
from PIL import Image
from quality import chip_files

import imgret
from imgret.archive.catalogue import Catalogue
from imgret.features.descriptors import decode, encode
from imgret.geo.grid import Grid
from imgret.geo.tiling import Frame, crossed, frame_of
from imgret.heat.figures import Figures
from imgret.ingestion.committing import Ledger, commit
from imgret.ingestion.deciding import Planned
from imgret.ingestion.describing import Opened
from imgret.ingestion.indexing import build_index
from imgret.ingestion.pending import Finished, Pending
from imgret.ingestion.planning import Request
from imgret.io.files import fingerprint
from imgret.scenes.model import Band, Scene
from imgret.tiles.cutting import locate
from imgret.tiles.hot_objects import ObjectRecord, Place
from imgret.tiles.record import AS_OBJECTS, blank_tiles
from imgret.tiles.settings import CELLS

SIDE = 5490  # a Sentinel-2 scene at 20 m: 7,396 tiles
SCENES = 136
MOSAICS = 5
HOT_SHARE = 0.0005


def seed_archive() -> Path:
    """About 50,000 real tiles: mosaics of EuroSAT's chips, turned, and cut across their seams."""
    folder = WORK / "million-seed"
    if not (folder / "catalogue.sqlite").exists():
        pictures, random = fresh("million-mosaics"), np.random.default_rng(0)
        pictures.mkdir()
        chips = np.array([np.asarray(Image.open(path)) for path in chip_files("eurosat")])
        for number in range(MOSAICS):
            # Shuffled within each class, so that most shifted tiles still show one kind of ground.
            order = random.permuted(np.arange(len(chips)).reshape(10, -1), axis=1).ravel()
            mosaic = (
                np.rot90(chips[order], number, (1, 2))
                .reshape(100, 100, 64, 64, 3)
                .swapaxes(1, 2)
                .reshape(6400, 6400, 3)
            )
            Image.fromarray(np.roll(mosaic, (7 * number, 13 * number), (0, 1))).save(
                pictures / f"{number}.tif"
            )
        imgret.ingest(pictures, folder)
        fresh("million-mosaics")
    return folder


def mixed_scenes(numbers: range) -> Pending:
    """Each tile mixes two real ones, much as pooling would for a tile with parts of both."""
    seed = imgret.Archive.open(seed_archive()).snapshot()
    blocks, pending = seed.settings.blocks, Pending()
    real = decode(blocks, seed.descriptors(seed.live_rows()))
    rooted = np.repeat([block.coarse for block in blocks], [block.size for block in blocks])
    real[:, rooted] **= 2
    real_cells = np.concatenate([segment.cells for segment in seed.segments])
    for number in numbers:
        random = np.random.default_rng(number)
        grid = Grid(
            SIDE,
            SIDE,
            f"EPSG:{32601 + number % 34}",
            (20.0, 0.0, 400_000.0, 0.0, -20.0, 4_200_000.0),
        )
        frame = frame_of(grid, 64, None)
        origins = crossed(*frame.lattice(0))
        share = random.uniform(0.05, 0.5, (len(origins), 1)).astype(np.float32)
        values = (
            real[random.integers(len(real), size=len(origins))] * (1 - share)
            + real[random.integers(len(real), size=len(origins))] * share
        )
        np.sqrt(values, out=values, where=rooted)
        tiles = blank_tiles(len(origins))
        tiles["row"], tiles["col"], tiles["valid"], tiles["cloud"] = (
            *origins.T,
            100,
            random.integers(0, 100, len(tiles)),
        )
        hot = random.random(len(tiles)) < HOT_SHARE  # simulated heat
        tiles["hot_pixels"][hot], tiles["peak"][hot] = random.integers(1, 500, hot.sum()), 0.3
        tiles["own_area"] = tiles["hot_area"] = tiles["object_area"] = 400 * tiles["hot_pixels"]
        tiles["confidence"], tiles["sought"] = hot, AS_OBJECTS
        locate(tiles, grid, frame)
        bands = tuple(
            Band(role, f"scene{number}", 1, (SIDE, SIDE), "picture") for role in seed.settings.bands
        )
        scene = Scene(
            f"scene{number}",
            f"scene{number}",
            grid,
            bands,
            datetime.date(2020, 1, 1) + datetime.timedelta(number),
            "sentinel-2",
        )
        opened = Opened(scene.source, scene, fingerprint(number), "", "")
        planned = Planned(opened, "", None, frame, origins, [])
        descriptors = encode(
            blocks, np.split(values, np.cumsum([block.size for block in blocks])[:-1], 1)
        )
        records = np.empty(len(tiles), seed.settings.record_type)
        records[list(descriptors.dtype.names)] = descriptors
        records[CELLS] = real_cells[random.integers(len(real_cells), size=len(tiles))]
        pending.add(Finished(planned, tiles, [records], hot_objects(tiles, frame)))
    return pending


def hot_objects(tiles: np.ndarray, frame: Frame) -> list[ObjectRecord]:
    """Each hot tile holds one event, whose outline is the tile's."""
    objects = []
    for position in np.flatnonzero(tiles["hot_pixels"]).tolist():
        tile = tiles[position]
        place = Place(float(tile["lon"]), float(tile["lat"]))
        found = ObjectRecord(
            event=position,
            figures=Figures(int(tile["hot_pixels"]), float(tile["hot_area"]), confidence=1),
            middle=place,
            hottest=place,
            outline=shapely.box(*frame.scene_box(tile["row"], tile["col"])).wkb,
            footprint=shapely.Polygon(tile["corners"]).wkb,
            tiles=[position],
        )
        objects.append(found)
    return objects


def load(folder: Path, numbers: range) -> None:
    if not (folder / "catalogue.sqlite").exists():
        folder.mkdir(parents=True, exist_ok=True)
        Catalogue.create(folder, Catalogue(seed_archive()).settings).close()
    with closing(Catalogue(folder)) as catalogue:
        pending = mixed_scenes(numbers)
        stamps = {f"scene{number}": "" for number in numbers}
        change = build_index(pending, catalogue, last=True)
        commit(pending, change, Ledger(catalogue, stamps, Request(None, None, None)))


def million() -> Path:
    """Built once, in a few minutes, and then kept."""
    folder = WORK / "million"
    if (
        not (folder / "catalogue.sqlite").exists()
        or not imgret.Archive.open(folder).snapshot().tile_count
    ):
        load(folder, range(SCENES))
    return folder


def some_tiles(archive: imgret.Archive, count: int) -> list[str]:
    snapshot = archive.snapshot()
    return snapshot.tile_ids(np.random.default_rng(1).integers(len(snapshot), size=count))


def recall(archive: imgret.Archive, tiles: list[str]) -> float:
    """Of the ten nearest other tiles."""
    pairs = ((archive.query(tile, k=11), archive.query(tile, k=11, exact=True)) for tile in tiles)
    return float(
        np.mean(
            [[hit.distance <= exact[-1].distance for hit in quick[1:]] for quick, exact in pairs]
        )
    )
