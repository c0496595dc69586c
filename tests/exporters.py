"""One scene, saved as each tool would save it. The conventions are those in docs/exports.md."""

import re

import numpy as np
import tifffile
from builders import ROLES, at, write

S2 = ("B2", "B3", "B4", "B8A", "B11", "B12")
S2_PADDED = ("B02", "B03", "B04", "B8A", "B11", "B12")
OLI = ("B2", "B3", "B4", "B5", "B6", "B7")
OLI_PADDED = ("B02", "B03", "B04", "B05", "B06", "B07")
SR = tuple(f"SR_{label}" for label in OLI)
S2_ID = "20170316T095031_20170316T095029_T33SVB"
S2_PRODUCT = "S2A_MSIL1C_20170316T095031_N0500_R079_T33SVB_20231002T120000"
L2_PRODUCT = "LC08_L2SP_188034_20170316_20200904_02_T1"
# The sine of the sun's elevation over `at` on that day, when Landsat passes.
SUN_HEIGHT = 0.707


def whole(numbers, dtype="uint16"):
    return np.rint(numbers).clip(1, np.iinfo(dtype).max).astype(dtype)


def plain(values):
    return whole(values * 1e4)


def with_offset(values):
    return whole(values * 1e4 + 1000)


def level_1(values):
    return whole((values * SUN_HEIGHT + 0.1) / 2e-5)


def level_2(values):
    return whole((values + 0.2) / 2.75e-5)


def floats(values):
    return values.astype("float32")


def signed(values):
    return whole(values * 1e4, "int16")


def stack(name, labels, encode, **more):
    def save(folder, values, metres):
        return write(folder / name, encode(values), labels, transform=at(metres), **more)

    return save


def files(pattern, labels, encode, **more):
    def save(folder, values, metres):
        for label, plane in zip(labels, encode(values), strict=True):
            write(folder / pattern.format(label), plane, transform=at(metres), **more)

    return save


def snap(name, encode):
    """It has no descriptions, and a BEAM-DIMAP header in a private tag."""

    def save(folder, values, metres):
        bands = "".join(
            f"<Spectral_Band_Info><BAND_NAME>{label}</BAND_NAME>"
            "<SCALING_FACTOR>1.0E-4</SCALING_FACTOR><SCALING_OFFSET>-0.1</SCALING_OFFSET>"
            "<NO_DATA_VALUE_USED>true</NO_DATA_VALUE_USED><NO_DATA_VALUE>0.0</NO_DATA_VALUE>"
            "</Spectral_Band_Info>"
            for label in S2
        )
        computed = "<Spectral_Band_Info><VIRTUAL_BAND>true</VIRTUAL_BAND></Spectral_Band_Info>"
        header = (
            '<?xml version="1.0" encoding="ISO-8859-1"?><Dimap_Document><Production>'
            "<PRODUCT_SCENE_RASTER_START_TIME>16-MAR-2017 09:50:31.026000"
            "</PRODUCT_SCENE_RASTER_START_TIME></Production>"
            f"<Image_Interpretation>{bands}{computed}</Image_Interpretation></Dimap_Document>"
        )
        path = write(folder / name, encode(values), transform=at(metres))
        with tifffile.TiffFile(path) as file:
            tags = file.pages.first.tags
            place = [
                (t.code, t.dtype, t.count, t.value) for t in tags if t.name[:3] in ("Geo", "Mod")
            ]
        tifffile.imwrite(
            path,
            encode(values),
            photometric="minisblack",
            planarconfig="separate",
            extratags=[*place, (65000, "s", 0, header)],
        )

    return save


def browser(sensor, labels, encode):
    return files(f"2017-03-16-00_00_2017-03-16-23_59_{sensor}_{{}}_(Raw).tiff", labels, encode)


def cut_by_gdal(folder, values, metres):
    labels = [f"{label}, central wavelength 665 nm" for label in S2]
    tags = {"PROCESSING_BASELINE": "05.00", "PRODUCT_START_TIME": "2017-03-16T09:50:31.026Z"}
    write(folder / "OUTPUT.tif", with_offset(values), labels, transform=at(metres), tags=tags)


def prefixed(prefix, labels):
    return [f"{prefix}_{label}" for label in labels]


# These are read as they are.
READ = {
    "Earth Engine, harmonised": stack("S2_HARMONIZED_2017-03-16.tif", S2, plain),
    "Earth Engine, any name": stack("myExportImageTask.tif", S2, plain),
    "Earth Engine, as floats": stack("export.tif", S2, lambda values: floats(plain(values))),
    "Earth Engine, a median": stack("median.tif", [f"{label}_median" for label in S2], floats),
    "Earth Engine, toBands": stack("export.tif", prefixed(S2_ID, S2), plain),
    "Earth Engine, toBands of Landsat": stack(
        "export.tif", prefixed("1_LC08_188034_20170316", SR), level_2
    ),
    "Earth Engine, Landsat level 2": stack("export.tif", SR, level_2),
    "Earth Engine, Landsat TOA": stack("landsat8_toa/export.tif", OLI, floats),
    "Earth Engine, HLS": stack("HLSL30_2017-03-16.tif", OLI, floats),
    "Earth Engine, a file a band": files("download.{}.tif", S2, plain),
    "QGIS, clipped Sentinel-2": files(
        f"{S2_PRODUCT}/T33SVB_20170316T095031_{{}}_clip.tif", S2_PADDED, with_offset
    ),
    "QGIS, clipped Landsat level 2": files(f"clip_{L2_PRODUCT}_{{}}.tif", SR, level_2),
    "QGIS, clipped Landsat level 1": files(
        "LC08_L1TP_188034_20170316_20200904_02_T1_{}_clip.tif", OLI, level_1
    ),
    "QGIS, the classification plug-in": files(
        f"RT_{L2_PRODUCT}_{{}}.TIF", OLI, plain, scale=1e-4, nodata=65535
    ),
    "QGIS, a Sentinel-2 product saved": cut_by_gdal,
    "SNAP": snap("etna.tif", with_offset),
    "SNAP, as floats": snap(f"subset_0_of_{S2_PRODUCT}.tif", lambda v: floats(with_offset(v))),
    "odc-stac, Earth Search": stack("scene.tif", ROLES, plain, nodata=0),
    "odc-stac, Landsat named": stack("landsat-c2-l2/scene.tif", ROLES, level_2, nodata=0),
    "stackstac, rescaled": stack("scene.tif", ROLES, lambda values: values.astype("float64")),
    "AppEEARS, HLS L30": files(
        "HLSL30.020_{}_doy2017075_aid0001_33N.tif", OLI_PADDED, signed, nodata=-9999
    ),
    "AppEEARS, HLS S30 scaled": files(
        "HLSS30.020_{}_doy2017075_aid0001_33N.tif", S2_PADDED, floats, nodata=-9999, scale=1e-4
    ),
    "AppEEARS, Landsat": files("L08.002_{}_CU_doy2017075_aid0001.tif", SR, level_2),
    "Browser, floats": browser("Sentinel-2_L1C", S2_PADDED, floats),
    "Browser, 16 bits": browser("Sentinel-2_L1C", S2_PADDED, lambda values: whole(values * 65535)),
    "Browser, Landsat": browser("Landsat_8-9_L2", OLI_PADDED, floats),
    "satpy": files("{}_20170316_095031.tif", S2_PADDED, lambda values: floats(values * 100)),
}
# These may be refused first. Each comes with words of the choice that its user would make.
ADVISED = {
    "Earth Engine, Landsat TOA unnamed": (stack("export.tif", OLI, floats), "Landsat 8"),
    "Earth Engine, Landsat files unnamed": (files("download.{}.tif", OLI, floats), "Landsat 8"),
    "QGIS, merged": (stack("S2_merged.tif", (), plain), "in words"),
    "ArcGIS": (stack("S2_composite.tif", [f"Band_{n}" for n in range(1, 7)], plain), "in words"),
    "odc-stac, Planetary Computer": (stack("scene.tif", S2_PADDED, with_offset), "ESA's"),
    "odc-stac, Landsat": (stack("scene_2017-03-16.tif", ROLES, level_2), "Landsat level 2"),
    "odc-stac, write_cog": (stack("landsat_l2.tif", (), level_2), "in words"),
    "Browser, 16 bits renamed": (
        files("etna_{}.tif", S2_PADDED, lambda values: whole(values * 65535)),
        "Browser",
    ),
}


def followed(reason, words):
    """The arguments that a refusal offers beside those words."""
    if words == "in words":
        return ["--bands", re.search(r"in words such as ([\w,]+),", reason)[1]]
    offers = re.findall(
        r"(--bands \S+|--scale \S+ --offset \S+) ([^-]*(?:-[^-]+)*?)(?=--|$)", reason
    )
    return next(offer.split() for offer, label in offers if words in label)
