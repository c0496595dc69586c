"""What each block and step is worth, the network's share of an ingest, and Annoy beside HNSW."""

import cProfile
import pstats
import time

import million
import numpy as np
import quality
from common import DATA, WORK, fresh, median_seconds, run_parts, show

import imgret
from imgret.archive.refitting import places
from imgret.features.descriptors import decode
from imgret.index.annoy_library import new_annoy_index
from imgret.index.forest import TREES
from imgret.metric.fit import SAMPLE, Recipe, fit_metric
from imgret.metric.model import LOOK

STEPS = {
    "flattening the principal axes": Recipe(flattening=0),
    "neighbour whitening": Recipe(neighbours=()),
    "its second round": Recipe(neighbours=(6,)),
    "drawing toward anchors": Recipe(smoothing=0),
    "diffusion coordinates": Recipe(diffusion_weight=(0, 0)),
    "less diffusion for rare tiles": Recipe(diffusion_weight=(1.5, 1.5)),
    "anchors' handicaps": Recipe(handicap=0),
    "whitening by turned views": Recipe(turning=0),
    "the rarity value": Recipe(rarity_weight=0),
}


def steps() -> None:
    """On other queries than the main table's."""
    eurosat, merced = (quality.Described.of(name) for name in ("eurosat", "ucmerced"))
    labels = {name: quality.labels_of(name) for name in ("eurosat", "ucmerced")}

    def row(name: str, first: quality.Vectors, second: quality.Vectors) -> list[str]:
        scores = [
            *quality.common_classes(first, labels["eurosat"], 2),
            np.mean(
                [
                    quality.common_classes(second, labels["ucmerced"], split)[0]
                    for split in (1, 2, 3)
                ]
            ),
            quality.rare_class(first, labels["eurosat"], (100,))[0],
        ]
        return [name, *(f"{score:.3f}" for score in scores)]

    rows = [row("nothing", eurosat.vectors(), merced.vectors())]
    rows += [
        row(block.name, eurosat.without(block.name).vectors(), merced.without(block.name).vectors())
        for block in eurosat.blocks
    ]
    rows += [
        row(name, eurosat.vectors(recipe), merced.vectors(recipe)) for name, recipe in STEPS.items()
    ]
    rows.append(
        row(
            "the network (`classic`)",
            *(quality.Described.of(name, "classic").vectors() for name in labels),
        )
    )
    show(["Without", "EuroSAT mAP", "P@10", "UC Merced mAP", "Rare class mAP"], rows)


def same_place() -> None:
    imgret.ingest(DATA / "volcanoes/scenes", WORK / "volcanoes")
    snapshot = imgret.Archive.open(WORK / "volcanoes").snapshot()
    rows = np.random.default_rng(0).permutation(snapshot.live_rows())
    values, tiles = (
        decode(snapshot.settings.blocks, snapshot.descriptors(rows)),
        snapshot.tiles(rows),
    )
    spots, results = places(tiles, snapshot.settings), []
    asking = np.flatnonzero((tiles["cloud"] < 10) & (tiles["valid"] == 100))[-1000:]
    for name, known in (("kept out", spots), ("allowed", 2.0 * np.arange(len(rows))[:, None])):
        metric = fit_metric(values[:SAMPLE], snapshot.settings.blocks, known[:SAMPLE])
        looks = metric.look(values)[0]
        nearest = np.argsort(-looks[asking] @ looks.T)[:, 1:11]
        apart = np.linalg.norm(spots[nearest] - spots[asking, None], axis=2)
        results.append([name, f"{(apart < 0.9).mean():.3f}"])
    show(
        [
            "Same-place neighbours in the fit",
            "Share of a clear tile's first ten hits that are its own place",
        ],
        results,
    )
    blind = imgret.evaluate(
        WORK / "volcanoes",
        DATA / "volcanoes/labels.csv",
        label="active",
        hold_out="site",
        compare=["heat=0", "look=0"],
    )
    show(
        ["Eruptions", "mAP"],
        [[system["name"], f"{system['mean']['map']:.3f}"] for system in blind.systems],
    )


def network_share() -> None:
    rows = []
    for name, options in (("eurosat", {"chips": True}), ("etna2017", {"overlap": 0.75})):
        with cProfile.Profile() as profile:
            imgret.ingest(DATA / name, fresh("timed"), workers=0, **options)
        stats = pstats.Stats(profile)
        inside = sum(
            entry[3]
            for (file, _, function), entry in stats.stats.items()
            if "onnxruntime" in file and function == "run"
        )
        rows.append([name, f"{inside / stats.total_tt:.0%}"])
    show(["Ingest of", "Time in the network, under a profiler"], rows)


def hnsw() -> None:
    import faiss

    faiss.omp_set_num_threads(1)
    snapshot = imgret.Archive.open(million.million()).snapshot()
    looks, queries = (
        np.ascontiguousarray(snapshot.vectors(rows)[:, LOOK])
        for rows in (np.arange(200_000), np.arange(200_000, 200_300))
    )
    truth = faiss.knn(queries, looks, 10)[1]
    start, trees = time.perf_counter(), new_annoy_index()
    for item, look in enumerate(looks):
        trees.add_item(item, look.tolist())
    trees.build(TREES, 1)
    middle, graph = time.perf_counter(), faiss.IndexHNSWFlat(looks.shape[1], 16)
    graph.add(looks)
    searches = {
        "Annoy": (
            middle - start,
            200,
            lambda query, effort: trees.get_nns_by_vector(query.tolist(), 10, effort),
        ),
        "FAISS HNSW": (
            time.perf_counter() - middle,
            8,
            lambda query, effort: graph.search(
                query[None], 10, params=faiss.SearchParametersHNSW(efSearch=effort)
            )[1][0],
        ),
    }
    rows = []
    for name, (built, effort, search) in searches.items():
        while (
            found := np.mean(
                [
                    np.isin(best, search(query, effort))
                    for query, best in zip(queries, truth, strict=True)
                ]
            )
        ) < 0.98:
            effort = int(effort * 1.15) + 1
        seconds = median_seconds(
            lambda query, search=search, effort=effort: search(query, effort), queries
        )
        rows.append([name, f"{found:.3f}", f"{1e3 * seconds:.2f}", f"{built:.0f}"])
    show(["200,000 vectors", "recall@10", "ms a query", "s to build"], rows)


if __name__ == "__main__":
    run_parts(__doc__, steps, same_place, network_share, hnsw)
