import geopandas
import numpy as np
import pytest
from builders import archive_of, at, cli_json, geojson, ground, pixel_box, scene, with_lava, write
from evaluation_fixtures import DAYS, evaluate
from evaluation_fixtures import series_fixture as series_fixture

import imgret
from imgret.errors import InputError


def annotation_files(folder, archive):
    lon, lat = pixel_box(60, 60, 61, 61)["coordinates"][0][0]
    x, y = at() * (60, 60)
    tables = {
        "pixels.csv": ["scene,col,row,radius", *(f"{day}.tif,60,60,2" for day in DAYS[:3])],
        "degrees.csv": [
            "Longitude;Latitude;Date",
            *(f"{lon};{lat};{day}".replace(".", ",") for day in DAYS[:3]),
        ],
        "map.csv": ["x,y,epsg,radius,from,to", f"{x},{y},32633,30,2020-01-01,15 March 2020"],
        "scene_map.csv": ["file,x,y", *(f"C:\\data\\in\\{day}.TIF,{x},{y}" for day in DAYS[:3])],
    }
    for name, lines in tables.items():
        (folder / name).write_text("\n".join(lines))
    features = [(pixel_box(58, 58, 62, 62), {"date": day}) for day in DAYS[:3]]
    frame = geopandas.read_file(geojson(folder / "shapes.geojson", features))
    frame.to_crs(3857).to_file(folder / "shapes.gpkg")
    frame.assign(date=DAYS[:3]).to_crs(32633).to_file(folder / "shapes.shp")
    mask = np.zeros((128, 128), np.uint8)
    mask[58:62, 58:62] = 1
    for day in DAYS[:3]:
        write(
            folder / f"masks/{day}_mask.png", mask[::2, ::2], driver="PNG", crs=None, transform=None
        )
        write(folder / f"placed/lava_{day}.tif", mask)
    return [
        folder / name
        for name in (*tables, "shapes.geojson", "shapes.gpkg", "shapes.shp", "masks", "placed")
    ]


def test_every_kind_of_annotation_gives_the_same_task(series, tmp_path):
    for path in annotation_files(tmp_path, series):
        result = imgret.evaluate(series, path)
        assert (result.protocol["level"], result.protocol["items"], len(result.queries)) == (
            "object",
            27,
            3,
        ), path.name
        assert result.mean["map"] == 1
        assert not result.unmatched


def test_several_graded_labels(series, tmp_path):
    (tmp_path / "l.csv").write_text(
        f"scene,label,grade\n{DAYS[0]},lava;snow,3\n{DAYS[1]},Lava,1\n{DAYS[3]},lava|snow,2\n"
    )
    result = imgret.evaluate(series, tmp_path / "l.csv")
    assert [(part["label"], part["queries"]) for part in result.broken_down("label")] == [
        ("lava", 3),
        ("snow", 2),
    ]
    assert result.queries[0]["ndcg"] < 0.9  # the grade 2 scene is cold, and comes last


def test_class_folders(tmp_path):
    for seed in range(6):
        scene(
            tmp_path / f"in/{'hot' if seed % 2 else 'cold'}/{seed // 2}.tif",
            with_lava(ground(seed), height=3 * (seed % 2)),
        )
    archive = archive_of(tmp_path / "in", tmp_path / "a", chips=True)
    result = cli_json("evaluate", "--archive", archive.folder, "--annotations", "folders")
    assert (result["mean"]["map"], len(result["queries"])) == (1, 6)
    assert result["baselines"]["chance"]["map"] < 0.7
    (tmp_path / "l.csv").write_text("scene,label\n0.tif,x\n")
    with pytest.raises(InputError, match=r"line 2.*could be"):
        imgret.evaluate(archive, tmp_path / "l.csv")


def test_the_label_and_the_date_under_other_names(series, tmp_path):
    here = pixel_box(58, 58, 62, 62)
    features = [
        (here, {"status": "eruption" if day in DAYS[:2] else "none", "acq_date": day})
        for day in DAYS
    ]
    path = geojson(tmp_path / "p.geojson", features)
    assert len(evaluate(series, path).queries) == 2
    with pytest.raises(InputError, match="no column holds the label 'fire'"):
        evaluate(series, path, label="fire")
