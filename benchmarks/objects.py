"""Finding objects from boxes, beside whole tiles and the usual recipe."""

import csv
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from common import DATA, fresh, run_parts, show

import imgret

SCENES = DATA / "objects/scenes"
BOX = ("col", "row", "width", "height")
DEPTH = 2000
QUERIES_PER_KIND = 9
# It holds most of these objects whole.
RECIPE_TILE = 128
# A scene's name, and a column, row, width and height in it.
Window = tuple[str, Sequence[float]]
Search = Callable[[Sequence[Window], int], list[Window]]


def annotated() -> dict[str, list[Window]]:
    kinds = defaultdict(list)
    with (DATA / "objects/labels.csv").open() as stream:
        for row in csv.DictReader(stream):
            kinds[row["label"]].append((row["scene"], [int(row[name]) for name in BOX]))
    return kinds


def has_middle_of(outer: Sequence[float], inner: Sequence[float]) -> bool:
    offset = np.add(inner[:2], np.divide(inner[2:], 2)) - outer[:2]
    return bool(((offset >= 0) & (offset <= outer[2:])).all())


def verdicts(hits: list[Window], wanted: list[Window], *, lenient: bool) -> np.ndarray:
    """A second hit on an object is passed over. A `lenient` hit need only hold its middle."""
    by_scene = defaultdict(list)
    for number, (scene, box) in enumerate(wanted):
        by_scene[scene].append((number, box))
    found: set[int] = set()
    said = []
    for scene, hit in hits:
        met = {
            number
            for number, box in by_scene[scene]
            if has_middle_of(box, hit) or (lenient and has_middle_of(hit, box))
        }
        if met - found:
            found.add(min(met - found))
            said.append(True)
        elif not met:
            said.append(False)
    return np.array(said, bool)


def scores(search: Search, scenes: set[str], *, lenient: bool) -> list[str]:
    """mAP and P@10 from one box, and from three, among the scenes that hold no example."""
    random = np.random.default_rng(2)
    by_count = defaultdict(list)
    for _, things in sorted(annotated().items()):
        drawn = [things[at] for at in random.choice(len(things), QUERIES_PER_KIND, replace=False)]
        for count in (1, 3):
            for start in range(0, len(drawn), count):
                examples = drawn[start : start + count]
                others = scenes - {scene for scene, _ in examples}
                wanted = [thing for thing in things if thing[0] in others]
                hits = [hit for hit in search(examples, DEPTH) if hit[0] in others]
                right = verdicts(hits, wanted, lenient=lenient)
                precisions = right.cumsum() / np.arange(1, len(right) + 1)
                by_count[count].append([precisions[right].sum() / len(wanted), right[:10].mean()])
    return [f"{mean:.2f}" for count in (1, 3) for mean in np.mean(by_count[count], 0)]


def with_imgret(
    archive: imgret.Archive, group: str, examples: Sequence[Window], count: int
) -> list[Window]:
    like = [imgret.Example(SCENES / scene, window=box) for scene, box in examples]
    records = archive.query(like, k=count, group=group).records()
    return [(hit["scene"], [hit[name] for name in BOX]) for hit in records]


def untuned_half() -> set[str]:
    return set(sorted(path.name for path in SCENES.iterdir())[1::2])


HEADER = ["", "One box: mAP", "P@10", "Three: mAP", "P@10"]


def aerial() -> None:
    """On every other scene. The settings were tuned on the rest."""
    half = fresh("objects-half")
    half.mkdir()
    for name in untuned_half():
        shutil.copy(SCENES / name, half)
    imgret.ingest(half, folder := fresh("objects"))
    search = partial(with_imgret, imgret.Archive.open(folder))
    rows = [
        [group, *scores(partial(search, group), untuned_half(), lenient=group == "tile")]
        for group in ("tile", "match")
    ]
    show(HEADER, rows)


def usual_recipe() -> None:
    from recipe_objects import TiledScenes

    index = TiledScenes(SCENES, RECIPE_TILE)

    def search(examples: Sequence[Window], count: int) -> list[Window]:
        return index.search(examples, 2 * count)  # it holds both halves

    show(HEADER, [["DINOv2", *scores(search, untuned_half(), lenient=True)]])


def venus() -> None:
    """Each volcano's circle is the example."""
    imgret.ingest(DATA / "venus/images", folder := fresh("venus-matches"))
    result = imgret.evaluate(folder, DATA / "venus/labels.csv", level="match", hold_out="scene")
    means = [(system["name"], system["mean"]) for system in result.systems]
    show(
        ["Venus", "mAP", "P@10"],
        [[name, f"{m['map']:.3f}", f"{m['P_10']:.3f}"] for name, m in means],
    )


if __name__ == "__main__":
    run_parts(__doc__, aerial, venus, usual_recipe)
