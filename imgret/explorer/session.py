"""What the page's requests do, with no HTTP in it."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from imgret.api.archive import Archive
from imgret.api.evaluating import evaluate
from imgret.api.exporting import export
from imgret.api.watching import save_watch
from imgret.archive.scene_table import SceneRecord
from imgret.errors import InputError
from imgret.explorer.messages import Assessor, Json, Judgement, Pointer, read_query, read_watch
from imgret.explorer.pointing import example_at, row_at, scene_at, view_at, view_text
from imgret.explorer.uploads import Uploads
from imgret.heat.wording import heat_words
from imgret.labels.judgements import Judgements
from imgret.options.examples import Example
from imgret.pictures.rendering import data_url, png
from imgret.pictures.scenes import scene_square
from imgret.pictures.tiles import THUMBNAIL, example_picture, pictures_of, tile_pictures
from imgret.report.exports import feature_collection
from imgret.search.query import run_query
from imgret.search.resolved import Resolved
from imgret.search.results import Results

# More would make the list slow to open. Typing narrows it.
PAGE_OF_SCENES = 300
EXPORTS = ("csv", "geojson", "gpkg", "png", "zip")


@dataclass(frozen=True)
class Session:
    archive: Archive
    judgements: Judgements
    uploads: Uploads

    def warm_up(self) -> None:
        """Load the index now, so that the first click is quick, and damage shows at once."""
        snapshot = self.archive.snapshot()
        (tile,) = snapshot.tile_ids(snapshot.live_rows()[:1])
        self.search({"like": [{"tile": tile}]})

    def overview(self) -> Json:
        snapshot = self.archive.snapshot()
        return {
            "name": snapshot.folder.name,
            "scenes": snapshot.scene_count,
            "tiles": snapshot.tile_count,
            "tile_size": snapshot.settings.tile_size,
            "infrared": {"swir16", "swir22"} <= set(snapshot.settings.bands),
            "sensors": sorted(filter(None, snapshot.catalogue.scenes.totals().sensors)),
            "attributes": sorted(snapshot.attributes),
            "judgements": str(self.judgements.path),
        }

    def scenes(self, text: str) -> Json:
        """The newest scenes whose name, date or sensor has each word of the text."""
        snapshot = self.archive.snapshot()
        words = text.casefold().split()

        def matches(scene: SceneRecord) -> bool:
            facts = f"{scene.name} {scene.date} {scene.sensor}".casefold()
            return all(word in facts for word in words)

        found = list(filter(matches, snapshot.scenes))
        found.sort(key=lambda scene: (scene.date or "", scene.name), reverse=True)
        hot = set(snapshot.column("scene")[snapshot.column("hot_pixels") > 0].tolist())
        shown = [
            {"key": scene.key, "name": scene.name, "date": scene.date, "hot": scene.serial in hot}
            for scene in found[:PAGE_OF_SCENES]
        ]
        return {"scenes": shown, "total": len(found)}

    def scene(self, key: str) -> Json:
        snapshot = self.archive.snapshot()
        scene = scene_at(snapshot, key)
        tiles = snapshot.tiles(snapshot.rows_of(scene.serial))
        return {
            "key": key,
            "hot": tiles[tiles["hot_pixels"] > 0][["row", "col"]].tolist(),
            "name": scene.name,
            "date": scene.date,
            "sensor": scene.sensor,
            "width": scene.width,
            "height": scene.height,
        }

    def map_square(self, key: str, out: int, x: int, y: int, view: str) -> bytes:
        snapshot = self.archive.snapshot()
        return png(scene_square(snapshot, scene_at(snapshot, key), out, x, y, view))

    def thumbnail(self, tile: str, view: str) -> bytes:
        snapshot = self.archive.snapshot()
        size = max(THUMBNAIL, snapshot.settings.tile_size)
        return png(tile_pictures(snapshot, row_at(snapshot, tile), view, size)[0])

    def picture(self, shown: str, view: str) -> bytes:
        """`shown` is the `view` of one of the hits of a search."""
        snapshot = self.archive.snapshot()
        size = max(THUMBNAIL, snapshot.settings.tile_size)
        return png(pictures_of(snapshot, [view_at(snapshot, shown)], view, size)[0])

    def search(self, message: Json) -> Json:
        options = read_query(message, self._example)
        results = run_query(self.archive.snapshot(), options)
        answer = feature_collection(results)
        for feature, view in zip(answer["features"], results.views(), strict=True):
            feature["properties"]["view"] = view_text(view)
            feature["properties"]["heat"] = heat_words(feature["properties"])
        return answer | {
            "like": [_shown(results, example, options.view) for example in results.like],
            "unlike": [_shown(results, example, options.view) for example in results.unlike],
            "method": results.method,
        }

    def export(self, kind: str, message: Json) -> bytes:
        if kind not in EXPORTS:
            raise InputError(f"There is no export {kind!r}. Use {', '.join(EXPORTS)}.")
        options = read_query(message, self._example)
        results = run_query(self.archive.snapshot(), options)
        with tempfile.TemporaryDirectory(dir=self.uploads.scratch) as folder:
            target = Path(folder, f"hits.{kind}")
            if kind == "zip":
                (chips := Path(folder, "chips")).mkdir()
                export(results, chips)
                shutil.make_archive(str(target.with_suffix("")), "zip", chips)
            else:
                export(results, target, view=options.view)
            return target.read_bytes()

    def judged(self, who: Assessor) -> dict[str, bool]:
        return self.judgements.of(who.assessor, who.label)

    def judge(self, judgement: Judgement) -> dict[str, bool]:
        snapshot = self.archive.snapshot()
        rows = row_at(snapshot, judgement.tile)
        scene = snapshot.scene(int(snapshot.tiles(rows)["scene"][0]))
        entry = {
            "tile": snapshot.tile_ids(rows)[0],
            "label": judgement.label,
            "assessor": judgement.assessor,
            "scene": scene.name,
            "date": scene.date or "",
        }
        self.judgements.record(entry, judgement.relevant)
        return self.judged(judgement)

    def evaluate(self, who: Assessor) -> Json:
        if sum(self.judged(who).values()) < 2:
            raise InputError("Mark two or more hits as right first.")
        result = evaluate(self.archive, self.judgements.path, label=who.label, unjudged="skip")
        return {
            "queries": len(result.queries),
            "systems": {system["name"]: system["mean"]["map"] for system in result.systems},
        }

    def watch(self, message: Json) -> Json:
        receiver = str(self.archive.folder / "alerts.jsonl")
        saved = save_watch(self.archive.folder, read_watch(message, self._example, receiver))
        return {"name": saved.name, "threshold": saved.threshold, "notify": receiver}

    def _example(self, pointer: Pointer) -> Example:
        return example_at(self.archive.snapshot(), self.uploads, pointer)


def _shown(results: Results, example: Resolved, view: str) -> dict[str, str]:
    """The page fetches the picture of a stored tile itself. Any other is sent along."""
    if example.row is not None:
        (tile,) = results.snapshot.tile_ids(np.array([example.row]))
        return {"tile": tile, "title": example.stands_for}
    picture = example_picture(results.snapshot, example, view, THUMBNAIL)
    return {"picture": data_url(picture), "title": f"{example.example}: {example.stands_for}"}
