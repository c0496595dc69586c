"""Simulated inputs for timing. They are made once and kept."""

from pathlib import Path

import numpy as np
import rasterio
from common import WORK
from PIL import Image
from rasterio.windows import Window

ROLES = ("blue", "green", "red", "nir08", "swir16", "swir22")
BRIGHTNESS = np.array([600, 800, 700, 3000, 2000, 1000])


def texture(seed: int, rows: int, cols: int) -> np.ndarray:
    """Smooth patches with grain, round 1, which compress about as well as real ground."""
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(
        random.uniform(0.5, 1.5, (rows // 16 + 2, cols // 16 + 2)).astype(np.float32)
    )
    return np.asarray(
        coarse.resize((cols, rows), Image.Resampling.BICUBIC)
    ) + 0.02 * random.standard_normal((rows, cols), np.float32)


def _place(metres: int, east: int = 0) -> dict[str, object]:
    return {
        "crs": "EPSG:32633",
        "transform": rasterio.Affine(metres, 0, 400_000 + east, 0, -metres, 4_200_000),
    }


def picture(side: int) -> Path:
    path = WORK / f"picture-{side}.png"
    Image.fromarray((texture(0, side, side) * 120).astype(np.uint8)).convert("RGB").save(path)
    return path


def sentinel_2(side: int, suffix: str) -> Path:
    """An L1C product with three bands at 10 m and three at 20 m, in blocks of 1024."""
    folder = WORK / f"S2A_{side}_{suffix}.SAFE"
    if not (folder / "MTD_MSIL1C.xml").exists():
        (folder / "GRANULE/G/IMG_DATA").mkdir(parents=True, exist_ok=True)
        layout = (
            {"driver": "JP2OpenJPEG", "reversible": "YES", "quality": 100}
            if suffix == "jp2"
            else {"driver": "GTiff", "tiled": True}
        )
        for name, level in zip(("B02", "B03", "B04", "B8A", "B11", "B12"), BRIGHTNESS, strict=True):
            metres = 10 if level < 1000 else 20
            size, path = side * 10 // metres, folder / f"GRANULE/G/IMG_DATA/T33SWB_{name}.{suffix}"
            with rasterio.open(
                path,
                "w",
                width=size,
                height=size,
                count=1,
                dtype="uint16",
                blockxsize=1024,
                blockysize=1024,
                **layout,
                **_place(metres),
            ) as file:
                for top in range(0, size, 1024):
                    strip = texture(top, min(1024, size - top), size) * level
                    file.write(strip.astype(np.uint16), 1, window=Window(0, top, size, len(strip)))
        (folder / "MTD_MSIL1C.xml").write_text(
            "<Product><QUANTIFICATION_VALUE>10000</QUANTIFICATION_VALUE></Product>"
        )
    return folder


def small_scenes(count: int) -> Path:
    """Dated scenes of four tiles at ten sites, a tenth of them with heat, and their labels.csv."""
    folder = WORK / f"small-scenes-{count}"
    if not (folder / "labels.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        lines = ["scene,label,site"]
        for number in range(count):
            values, hot = texture(number, 128, 128) * BRIGHTNESS[:, None, None], number % 11 == 0
            values[5, 30 : 30 + hot * (2 + number % 30), 30:33] = 8000
            name = f"{number}_{np.datetime64('2010-01-01') + number}.tif"
            with rasterio.open(
                folder / name,
                "w",
                "GTiff",
                128,
                128,
                6,
                dtype="uint16",
                tiled=True,
                compress="deflate",
                **_place(20, number % 10 * 9000),
            ) as file:
                file.descriptions, file.scales = ROLES, [1e-4] * 6
                file.write(values.astype(np.uint16))
            lines.append(f"{name},{'hot' if hot else 'cold'},{number % 10}")
        (folder / "labels.csv").write_text("\n".join(lines))
    return folder
