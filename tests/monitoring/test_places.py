"""Naming places, and searching by them."""

import csv
import json

import numpy as np
import pytest
from builders import archive_of, at, cli, cli_json, geojson, ground, pixel_box, scene, with_lava
from hypothesis import given
from hypothesis import strategies as st
from volcano import arrive, passes, position, watched

import imgret
from imgret.errors import InputError
from imgret.geo.sphere import nearest, on_sphere

FAR = 60_000


def places_in(folder, content, name="places.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    archive = imgret.Archive.create(folder / "archive")
    archive.add_places(folder / name)
    return {place.name: (place.lon, place.lat) for place in archive.places()}


@pytest.fixture
def two(tmp_path):
    """Alder and Birch erupt on two dates each, and a fire burns far from both."""
    archive = watched(tmp_path)
    archive.add_places("Birch", at=position(east=FAR))
    arrive(archive, {"2024-01-01": 0, "2024-01-06": 4, "2024-01-11": "cloud", "2024-01-16": 6})
    arrive(archive, {"2024-02-01": 5, "2024-02-06": 7}, east=FAR)
    arrive(archive, {"2024-03-01": 0, "2024-03-06": 5}, east=3 * FAR)
    return archive


@pytest.mark.parametrize(
    "content",
    [
        "name,lon,lat\nPopocatépetl,-98.622,19.023\n",
        "Volcano;Latitude;Longitude\r\nPopocatépetl;19,023;-98,622\r\n;;\r\n".encode("cp1252"),
        "Global Volcanism Program,,,\nVolcano Number,Volcano Name,Latitude,Longitude\n"
        "341090,Popocatépetl,19.023,-98.622\n",
        "SITE\tX\tY\nPopocatépetl\t261.378\t19.023\n".encode("utf-16"),
        "Name,Latitude (°N),Longitude (°E)\nPopocatépetl,19.023,-98.622\n",
        "Name;Lat;Lon\nPopocatépetl;19°01'22.8''N;98,622 w\n",
    ],
)
def test_a_table_as_people_save_it(tmp_path, content):
    assert places_in(tmp_path, content) == {"Popocatépetl": pytest.approx((-98.622, 19.023))}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name,lon,lat\nFuji,35.4,138.7\n", "longitude comes first"),
        ("name,lon,lat\nFuji,,35.4\n", "no longitude"),
        ("height,lon,lat\n3776,138.7,35.4\n", "Call one of them name"),
        ("name,lon,lat\n", "0 places"),
    ],
)
def test_a_bad_table_is_named_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"places\.csv.*{cause}"):
        places_in(tmp_path, content)


def test_namesakes_gain_their_country_and_repeats_count_once(tmp_path):
    rows = "name,country,lon,lat\nAzul,Chile,-70,-35\nAzul,Ecuador,-91,-1\nEtna,,15,37\nEtna,,15,37"
    assert places_in(tmp_path, rows).keys() == {"Azul (Chile)", "Azul (Ecuador)", "Etna"}
    with pytest.raises(InputError, match=r"Azul \(Chile\) or Azul \(Ecuador\)"):
        imgret.Archive.open(tmp_path / "archive").remove_places("azul")


@pytest.mark.parametrize("name", ["gvp_volcanoes.csv", "gvp_eruptions.csv"])
def test_the_smithsonians_lists(data, tmp_path, name):
    places = places_in(tmp_path, (data / "tables" / name).read_bytes())
    assert places["Etna"] == pytest.approx((15, 37.75), abs=0.01) and len(places) > 100


def test_the_commands_add_move_list_and_remove(tmp_path):
    archive = ("--archive", tmp_path / "a")
    assert "Added 1 place." in cli("places", "add", "Etna", "--at", "15,37", *archive).stdout
    assert "Moved: Etna" in cli("places", "add", "ETNA", "--at", "15,37.75", *archive).stdout
    (place,) = cli_json("places", "list", *archive)["places"]
    assert (place["name"], place["lat"]) == ("Etna", 37.75)
    assert "Did you mean Etna" in cli("places", "remove", "Etan", *archive, status=2).stderr
    cli("watch", "add", "w", "--place", "etna", *archive)
    assert "watch 'w'" in cli("places", "remove", "Etna", *archive, status=2).stderr
    cli("watch", "remove", "w", *archive)
    cli("places", "remove", "Etna", *archive)
    assert cli_json("places", "list", *archive)["places"] == []


def test_hits_and_exports_say_where_they_lie(tmp_path):
    archive = archive_of(scene(tmp_path / "s.tif", with_lava(ground(), 99, 99)), tmp_path / "a")
    archive.add_places("Alder", at=position(58, 58))
    outputs = [tmp_path / "hits.csv", tmp_path / "hits.geojson"]
    (hit,) = archive.list(group="event", where="hot_pixels > 0", output=outputs)
    assert (hit.place, hit.whereabouts) == ("Alder", "Alder, 1.2 km SE")
    assert hit.place_km == pytest.approx(1.2, abs=0.01)
    (row,) = csv.DictReader(outputs[0].read_text(encoding="utf-8-sig").splitlines())
    (feature,) = json.loads(outputs[1].read_text())["features"]
    assert row["whereabouts"] == feature["properties"]["whereabouts"] == hit.whereabouts


def test_all_within_a_polygon_is_at_its_place(tmp_path):
    archive = archive_of(scene(tmp_path / "s.tif", with_lava(ground(), 5, 5)), tmp_path / "a")
    archive.add_places(
        geojson(tmp_path / "p.geojson", [(pixel_box(0, 0, 99, 99), {"Name": "Park"})])
    )
    (hit,) = archive.list(group="event", where="hot_pixels > 0")
    assert (hit.whereabouts, hit.place_km) == ("Park", 0)


def test_filters_and_groups_by_place(two):
    def dates(*where):
        return {hit.date[5:] for hit in two.list(group="event", where=["hot_area > 0", *where])}

    assert dates("place = birch") == {"02-01", "02-06"}
    assert dates("place != Alder") == {"02-01", "02-06", "03-06"}
    assert dates("place_km < 10") == dates() - {"03-06"}
    with pytest.raises(InputError, match="Did you mean Birch"):
        dates("place = Brich")
    table = cli("list", "--archive", two.folder, "--by", "place").stdout
    assert [line.split()[:2] for line in table.splitlines() if line.startswith(("Al", "Bi"))] == [
        ["Alder", "4"],
        ["Birch", "2"],
    ]


def test_other_places_leaves_out_the_examples_own(two, tmp_path):
    def places(example):
        hits = two.query(tmp_path / "in" / example, k=99, other_places=True)
        return {hit.place for hit in hits}

    assert places("0_2024-01-06.tif") == {"Birch", None}
    assert places(f"{3 * FAR}_2024-03-06.tif") == {"Alder", "Birch"}


def test_an_evaluation_holds_out_places(two, tmp_path):
    names = ["0_2024-01-06", "0_2024-01-16", f"{FAR}_2024-02-01", f"{FAR}_2024-02-06"]
    rows = [f"{name}.tif,lava" for name in names] + ["0_2024-01-01.tif,quiet"]
    (tmp_path / "labels.csv").write_text("\n".join(["scene,label", *rows]))

    def ranked_pairs(**options):
        run = tmp_path / "run.txt"
        imgret.evaluate(two.folder, tmp_path / "labels.csv", label="lava", write_run=run, **options)
        return len(run.read_text().splitlines())

    assert ranked_pairs(hold_out="place") == 2 * (8 - 4) + 2 * (8 - 2) < ranked_pairs()


def test_a_users_attribute_named_place_keeps_its_meaning(two, tmp_path):
    (tmp_path / "table.csv").write_text("scene,place\n0_2024-01-06.tif,Sicily\n")
    two.add_attributes(tmp_path / "table.csv")
    (record,) = two.list(where="place = Sicily").records()
    assert (record["date"], record["place"]) == ("2024-01-06", "Sicily")


def test_an_event_says_how_often_its_spot_was_hot(two):
    events = {hit.date: hit for hit in two.list(group="event", where="hot_area > 0")}
    past = {date[5:]: (hit.earlier_hot, hit.earlier_clear) for date, hit in events.items()}
    assert (past["01-16"], past["02-01"], past["03-06"]) == ((1, 2), (0, 0), (0, 1))


def test_recurring_heat_is_an_unnamed_place_until_one_is_named(tmp_path):
    passes(tmp_path / "in", {"2024-01-01": 3, "2024-01-06": 4})
    passes(tmp_path / "in", {"2024-01-01": 0, "2024-01-06": 4}, east=FAR)
    archive = archive_of(tmp_path / "in", tmp_path / "a")
    (spot,) = archive.places()
    assert (spot.lon, spot.lat) == pytest.approx(position(62, 62), abs=1e-3)
    assert [one.state for one in archive.history(spot.name)] == ["hot", "hot"]
    archive.add_places("Alder", at=position())
    assert [place.name for place in archive.places()] == ["Alder"]


def test_an_ingest_by_place_keeps_only_its_ground(tmp_path):
    archive = watched(tmp_path)
    passes(tmp_path / "in", {"2024-01-01": 3})
    scene(tmp_path / "in/far.tif", transform=at(east=FAR))
    result = imgret.ingest(tmp_path / "in", archive.folder, place="alder", features="classic")
    assert (result.scenes, result.outside) == (1, 1)


points = st.lists(st.tuples(st.floats(-180, 180), st.floats(-90, 90)), min_size=1, max_size=20)


@given(points, points)
def test_nearest_agrees_with_comparing_every_pair(sources, targets):
    sources, targets = (on_sphere(*np.transpose(degrees)) for degrees in (sources, targets))
    chords = np.linalg.norm(sources[:, None] - targets, axis=2)
    found, _ = nearest(sources, targets)
    assert chords[np.arange(len(sources)), found] == pytest.approx(chords.min(1), abs=1)
