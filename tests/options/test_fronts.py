"""The command, the config, Python and the page take the same options, and refuse the same."""

import inspect
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import click
import numpy as np
import pytest
from builders import ROOT, SAMPLE, cli, cli_json, ingest, scene, write
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from starlette.testclient import TestClient

import imgret
from imgret import flows
from imgret.cli.main import main
from imgret.cli.parameters import options_of
from imgret.errors import ImgretError, InputError
from imgret.explorer.server import create_app
from imgret.explorer.session import Session
from imgret.options.config import parse_config
from imgret.options.declaration import Option, declared
from imgret.options.evaluate import EvaluateOptions
from imgret.options.ingest import IngestFlowOptions, IngestOptions
from imgret.options.kinds import Count
from imgret.options.mapping import MapOptions
from imgret.options.search import QueryOptions
from imgret.options.signatures import verb
from imgret.options.spelling import as_keywords
from imgret.options.tables import from_config, from_page
from imgret.options.watch import WatchOptions

# For each verb: its options, command, function, table, and the least that the table needs.
VERBS = {
    "ingest": (IngestOptions, main.get_command(None, "ingest"), imgret.ingest, {"sources": "in"}),
    "query": (QueryOptions, main.get_command(None, "query"), imgret.Archive.query, {"like": "x"}),
    "map": (MapOptions, main.get_command(None, "map"), imgret.Archive.map, {"like": "x"}),
    "evaluate": (
        EvaluateOptions,
        main.get_command(None, "evaluate"),
        imgret.evaluate,
        {"annotations": "x"},
    ),
    "watch": (
        WatchOptions,
        main.get_command(None, "watch").commands["add"],
        imgret.Archive.add_watch,
        {"name": "x", "like": "x"},
    ),
}


def config_with(key, table):
    return parse_config({"archive": "a", "query": {"like": "x"}, key: table}, Path.cwd())


def keys_of_table(key, least):
    with pytest.raises(InputError, match="is no key here") as refusal:
        config_with(key, least | {"zzzzzz": 1})
    return set(str(refusal.value).partition("Use ")[2].rstrip(".").split(", "))


@pytest.mark.parametrize("key", VERBS)
def test_every_front_has_the_same_names(key):
    options, command, function, least = VERBS[key]
    names = {field.name for field in declared(options)} - {"archive"}
    of_command = {parameter.name for parameter in command.params}
    assert of_command - {"archive", "as_json", "dry_run"} == names
    assert set(inspect.signature(function).parameters) - {"archive", "self"} == names
    assert keys_of_table(key, least) - {"dask"} == names
    assert all(f"\n    {name}: " in function.__doc__ for name in names)


@pytest.mark.parametrize(
    ("flow", "options"),
    [
        ("ingest_flow", IngestFlowOptions),
        ("query_flow", QueryOptions),
        ("map_flow", MapOptions),
        ("evaluate_flow", EvaluateOptions),
    ],
)
def test_so_has_each_flow_with_a_type_and_help_for_prefects_form(flow, options):
    properties = getattr(flows, flow).parameters.properties
    assert set(properties) == {"archive", *(field.name for field in declared(options))}
    assert all(
        shown["description"] and shown.keys() & {"type", "anyOf"} for shown in properties.values()
    )


def flags(options):
    for name, value in options.items():
        flag = "-k" if name == "k" else f"--{name.replace('_', '-')}"
        if isinstance(value, dict):
            value = ",".join(f"{block}={weight}" for block, weight in value.items())
        elif isinstance(value, list):
            value = ",".join(map(str, value))
        if value is not False:
            yield from [flag] if value is True else [flag, value]


def query_fronts(archive):
    """Each takes options, and returns the tiles found for one and the same example."""
    tile = archive.list(where="kind = flow")[0].tile

    def command(options):
        arguments = ["query", "--archive", archive.folder, "--like", tile, *flags(options)]
        done = CliRunner().invoke(main, [*map(str, arguments), "--json"], catch_exceptions=False)
        if done.exit_code:
            raise InputError(done.stderr)
        return [hit["tile"] for hit in json.loads(done.stdout)["hits"]]

    def config(options):
        (query,) = config_with("query", {"like": tile} | options).queries
        return python(query.given())

    def python(options):
        return [hit.tile for hit in archive.query(**{"like": tile} | options)]

    def page(options):
        client = TestClient(create_app(Session(archive, None, None), "t"), "http://127.0.0.1")
        answer = client.post("/t/api/search", json={"like": [{"tile": tile}]} | options).json()
        if "error" in answer:
            raise InputError(answer["error"])
        return [feature["properties"]["tile"] for feature in answer["features"]]

    return command, config, python, page


def test_every_option_of_a_query_works_through_all_four_fronts(sample):
    options = {
        "k": 4,
        "within": 60,
        "group": "scene",
        "exact": True,
        "other_scenes": True,
        "other_places": False,
        "metric": "manhattan",
        "weight": {"heat": 2},
        "bands": "B02,B03,B04,B8A,B11,B12",
        "scale": 0.001,
        "offset": 0,
        "bbox": [-77, 37, -75, 38],
        "after": "2024-03-10",
        "before": 2024,
        "where": "cloud < 50%",
        "view": "true",
        "vectors": True,
    }
    of_files = {"like", "unlike", "output"}
    assert options.keys() == {field.name for field in declared(QueryOptions)} - of_files
    first, *others = (front(options) for front in query_fronts(sample))
    assert len(first) == 4 and others == [first] * 3


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("bbox", [1, 2, 3]),
        ("k", 0),
        ("k", 2.5),
        ("within", -1),
        ("scale", 0),
        ("after", "03/04/2020"),
        ("weight", {"warmth": 1}),
        ("group", "volcano"),
    ],
)
def test_a_bad_value_is_refused_by_all_four_in_the_callers_spelling(sample, name, value):
    command, *others = query_fronts(sample)
    with pytest.raises(InputError, match=f"-{name}\\b"):
        command({name: value})
    for front in others:
        with pytest.raises(InputError) as refusal:
            front({name: value})
        assert f"`{name}`" in str(refusal.value) and "--" not in str(refusal.value)


@pytest.mark.parametrize("key", ["ingest", "query", "watch"])
def test_a_box_of_three_numbers_loads_in_no_table(key):
    with pytest.raises(InputError, match=f"{key}: `bbox`"):
        config_with(key, VERBS[key][3] | {"bbox": [1, 2, 3]})


def test_advice_from_deep_inside_is_spelled_for_the_caller(sample, tmp_path):
    path = write(tmp_path / "unnamed.tif", np.ones((6, 64, 64), np.uint8))
    assert (
        "with --bands" in cli("query", "--archive", sample.folder, "--like", path, status=2).stderr
    )
    with pytest.raises(ImgretError, match="with `bands`"):
        sample.query(path)
    ingest(scene(tmp_path / "s.tif"), tmp_path / "a")
    assert "with `bands`" in ingest(path, tmp_path / "a").failed[0].reason
    assert "with --bands" in cli_json("info", "--archive", tmp_path / "a")["failed"][0]["reason"]


def test_a_whole_command_in_a_message_keeps_its_flags():
    text = "Drop --tile-size. Run: imgret check --archive a.b --wait 1. Or a--b.tif with -k."
    assert as_keywords(text) == (
        "Drop `tile_size`. Run: imgret check --archive a.b --wait 1. Or a--b.tif with `k`."
    )


@pytest.mark.parametrize("message", [{"output": "x.csv"}, {"bbox": "area.geojson"}])
def test_the_page_can_name_no_file(message):
    with pytest.raises(InputError, match="names a file"):
        from_page(QueryOptions, message, like="x")


def test_one_declaration_reaches_every_front():
    @dataclass(frozen=True, eq=False, kw_only=True)
    class Wider(QueryOptions):
        min_area: Annotated[int, Option(Count(1), "The least area.")] = 5

    @verb(Wider)
    def function(options):
        """A verb."""
        return options.min_area

    @click.command()
    @options_of(Wider)
    def command(**options):
        click.echo(function(**options))

    assert CliRunner().invoke(command, ["--like", "x", "--min-area", "7"]).output == "7\n"
    assert "The least area.  [default: 5]" in CliRunner().invoke(command, ["--help"]).output
    assert from_config(Wider, {"like": "x", "min-area": 7}, Path()).min_area == 7
    assert from_page(Wider, {"min_area": 7}, like="x").min_area == 7
    assert (function("x"), function("x", min_area=7)) == (5, 7)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("a1-.,:= /", max_size=8),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.just("heat"), inner),
    max_leaves=5,
)


@pytest.mark.parametrize("key", VERBS)
@given(st.data(), json_values)
def test_any_value_is_taken_or_refused_with_a_message(key, data, value):
    options, _, _, least = VERBS[key]
    name = data.draw(st.sampled_from([field.name for field in declared(options)]))
    try:
        assert config_with(key, least | {name: value}).archive
    except InputError as error:
        assert str(error).startswith(f"{key}: ")


def test_python_takes_the_files_that_the_command_writes(sample, tmp_path):
    sample.query(SAMPLE / "simulated_flow.tif", k=2, output=tmp_path / "hits.json")
    assert len(json.loads((tmp_path / "hits.json").read_text())["hits"]) == 2


def test_a_type_checker_sees_the_options_and_the_flows(tmp_path):
    program = (
        "import imgret\n"
        "from imgret.flows import ingest_flow\n"
        "imgret.Archive('a').query('x', k=3, other_scene=True)\n"
        "ingest_flow('in', 'a', tile_size='large')\n"
    )
    checker = [sys.executable, "-m", "mypy", "--follow-imports", "silent", "-c", program]
    (tmp_path / "mypy.ini").write_text("[mypy]")
    checker += ["--config-file", tmp_path / "mypy.ini"]
    found = subprocess.run(checker, cwd=ROOT, capture_output=True, text=True).stdout
    assert 'Unexpected keyword argument "other_scene"' in found
    assert 'Argument "tile_size"' in found or "No overload variant" in found


def test_numpys_numbers_and_dates_are_taken(sample):
    example = SAMPLE / "simulated_flow.tif"
    given = sample.query(example, weight={"heat": np.float32(2)}, after=np.datetime64("2024-04-01"))
    assert list(given) == list(sample.query(example, weight={"heat": 2}, after="2024-04-01"))


def test_errors_name_what_the_caller_wrote(sample):
    with pytest.raises(TypeError, match=r"^query\(\) got an unexpected keyword 'kk'"):
        sample.query("x", kk=3)
    with pytest.raises(imgret.ImgretError, match=r"my --file\.txt"):
        sample.query("my --file.txt")


def test_a_file_that_cannot_be_written_does_not_hide_the_hits(sample, tmp_path):
    (tmp_path / "file").touch()
    outputs = ("-o", tmp_path / "good.csv", "-o", tmp_path / "file/bad.csv")
    result = cli("list", "--archive", sample.folder, *outputs, status=2)
    assert "simulated_elm" in result.stdout and "Wrote" in result.stderr


def test_attributes_that_cannot_be_read_stop_an_ingest_before_it_starts(tmp_path):
    source = scene(tmp_path / "s.tif")
    arguments = ("ingest", source, "--archive", tmp_path / "a", "--features", "classic")
    cli(*arguments, "--attributes", tmp_path / "table.csv", status=2)
    assert not (tmp_path / "a").exists()
    (tmp_path / "table.csv").write_text("scene,confidence\ns.tif,high\nother.tif,low\n")
    assert "other.tif" in cli(*arguments, "--attributes", tmp_path / "table.csv").stderr
    (hit,) = imgret.Archive.open(tmp_path / "a").list(where="scene_confidence = high").records()
    assert (hit["confidence"], hit["scene_confidence"]) == (0, "high")
