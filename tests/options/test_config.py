import pytest
from builders import ROOT

from imgret.errors import InputError
from imgret.options.config import load_config

BASE = 'archive = "a"\n[ingest]\nsources = "in"\n'


def load(tmp_path, text):
    (tmp_path / "c.toml").write_bytes(text.encode("utf-8-sig"))
    return load_config(tmp_path / "c.toml")


def test_paths_are_relative_to_the_file_and_keys_may_have_dashes(tmp_path):
    (tmp_path / "p.tif").touch()
    config = load(
        tmp_path,
        BASE
        + 'tile-size = 32\nafter = 2020-01-02\n[query]\nlike = ["p.tif@0,0,9,9", "ab-0-0"]\n'
        + '[schedule]\ninterval = "15 min"',
    )
    assert (config.archive, config.ingest.sources) == (str(tmp_path / "a"), (str(tmp_path / "in"),))
    assert config.queries[0].like == (f"{tmp_path}/p.tif@0,0,9,9", "ab-0-0")
    assert (config.ingest.tile_size, config.ingest.after, config.schedule.interval) == (
        32,
        "2020-01-02",
        900,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "tilesize = 3", "ingest: tilesize is no key here. Did you mean tile_size"),
        (BASE + "tile_size = 3", "ingest: `tile_size` is 3"),
        (BASE + 'overlap = "some"', "ingest: `overlap` is 'some'"),
        (BASE + 'after = "03/04/2020"', "ambiguous"),
        (BASE + "[schedule]", "schedule: Give either `cron`"),
        (BASE + '[schedule]\ninterval = "soon"', "schedule: `interval` is 'soon'"),
        (BASE + '[[watch]]\nname = "x"\nlike = "y"\nnotify = "z"', "watch: .* is not a receiver"),
        (BASE + '[evaluate]\nannotations = "x"\nlevel = "pixel"', "evaluate: `level` is 'pixel'"),
        ('[ingest]\nsources = "in"', "names no archive"),
        ('archive = "a"', "nothing to do"),
        ("archive = \u201ca\u201d", "line 1"),
        ("a = " + "[" * 100_000, "not valid TOML"),
    ],
    ids=range(12),
)
def test_errors_name_the_key(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_the_sample_config_is_valid():
    assert load_config(ROOT / "examples/imgret.toml").schedule.cron
