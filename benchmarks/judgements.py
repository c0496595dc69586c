"""Maps and cold watches: how far a few judgements go, on chips that nothing was tuned on."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from common import DATA, fresh, run_parts, show

import imgret

# Of each of EuroSAT's classes, in order of name. The settings were tuned on later ones.
STORED, NEW = slice(0, 240), slice(240, 300)
ROUNDS = 4
MARKS = 10


def chips(part: slice) -> list[Path]:
    folders = sorted((DATA / "eurosat").iterdir())
    return [
        path for folder in folders if folder.is_dir() for path in sorted(folder.iterdir())[part]
    ]


def stored_archive() -> imgret.Archive:
    imgret.ingest(chips(STORED), folder := fresh("judgements"), chips=True)
    return imgret.Archive.open(folder)


def kind_of(source: object) -> str:
    return Path(str(source)).parent.name


def agreement(found: list[str], kind: str, total: int) -> tuple[float, float, float]:
    """The F1, precision and recall of some sources."""
    right = sum(kind_of(source) == kind for source in found)
    return 2 * right / (len(found) + total), right / max(len(found), 1), right / total


def maps() -> None:
    """From one example of each class, three times, judging the ten doubtful ones of each round."""
    archive = stored_archive()
    by_round = defaultdict(list)
    for example in chips(NEW)[::20]:
        kind, like, unlike = kind_of(example), [example], []
        for number in range(ROUNDS + 1):
            result = archive.map(like, unlike)
            truth = agreement([hit.source for hit in result.hits], kind, STORED.stop)
            by_round[number].append([*truth, result.precision or 0, result.recall or 0])
            for hit in result.doubtful:
                (like if kind_of(hit.source) == kind else unlike).append(hit)
    show(
        ["Judgements", "F1", "Precision", "Recall", "Estimated precision", "Estimated recall"],
        [
            [MARKS * number, *(f"{mean:.2f}" for mean in np.mean(rows, 0))]
            for number, rows in by_round.items()
        ],
    )


def watches() -> None:
    """A watch for each class and way of marking, and then new chips."""
    archive, random = stored_archive(), np.random.default_rng(0)
    stored = chips(STORED)
    names = defaultdict(dict)
    for example in chips(NEW)[:: NEW.stop - NEW.start]:
        kind = kind_of(example)
        ranked = [hit.source for hit in archive.query(example, k=len(stored))]
        right = [source for source in ranked if kind_of(source) == kind]
        wrong = [source for source in ranked if kind_of(source) != kind]
        any_right, any_wrong = (
            random.permutation(part)[:MARKS].tolist() for part in (right, wrong)
        )
        ways = {
            "Ten right and ten wrong, at random": (any_right, any_wrong),
            "Ten right at random, and the first ten wrong hits": (any_right, wrong[:MARKS]),
            "The first ten right hits, and the first ten wrong": (right[:MARKS], wrong[:MARKS]),
            "Ten right at random": (any_right, []),
            "Three right at random": (any_right[:3], []),
            "One right": (any_right[:1], []),
        }
        for number, (way, (like, unlike)) in enumerate(ways.items()):
            names[way][kind] = archive.add_watch(f"{kind} {number}", like, unlike).name
    imgret.ingest(chips(NEW), archive.folder)
    rows = []
    for way, by_kind in names.items():
        scores = [
            agreement(
                [alert["source"] for alert in archive.alerts(name)], kind, NEW.stop - NEW.start
            )
            for kind, name in by_kind.items()
        ]
        rows.append([way, *(f"{mean:.2f}" for mean in np.mean(scores, 0))])
    show(["Marks", "F1", "Precision", "Recall"], rows)


if __name__ == "__main__":
    run_parts(__doc__, maps, watches)
