import pytest
from builders import (
    SAMPLE,
    archive_of,
    cli,
    cli_json,
)

import imgret

EXAMPLE = SAMPLE / "simulated_flow.tif"


DAMAGE = {
    "cut": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "one bit": lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("kind", [".ann", ".vectors.npy", ".groups.npy", ".metric.npz"])
def test_damage_is_noticed_and_mended(sample, copy, damage, kind):
    (path,) = (copy / "data").glob(f"*{kind}")
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert "imgret check" in cli("query", "--archive", copy, "--like", EXAMPLE, status=2).stderr
    assert path.name in cli("check", "--archive", copy, "--no-repair", status=1).stdout
    assert cli_json("check", "--archive", copy)["repaired"]
    assert list(imgret.Archive.open(copy).query(EXAMPLE)) == list(sample.query(EXAMPLE))


def test_lost_descriptors_are_ingested_again(copy):
    next((copy / "data").glob("*.descriptors.npy")).unlink()
    assert len(cli_json("check", "--archive", copy, status=1)["lost"]) == 25
    assert "holds no tiles" in cli("query", "--archive", copy, "--like", EXAMPLE, status=2).stderr
    assert archive_of(SAMPLE / "scenes", copy).query(EXAMPLE, where="site = elm")[0].hot_pixels
