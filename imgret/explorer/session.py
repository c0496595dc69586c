"""What the page's requests do, with no HTTP in it."""

import base64
import re
import shutil
import tempfile
import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from imgret.api.archive import Archive
from imgret.archive.catalogue import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError, SceneError
from imgret.evaluation.run import evaluate
from imgret.explorer.messages import Assessor, Judgement, NewWatch, Pointer, Question
from imgret.features.colours import channels
from imgret.labels.judgements import Judgements
from imgret.pictures.tiles import example_picture, placeholder, png, render_window, tile_pictures
from imgret.report.exports import export, feature_collection
from imgret.scenes.pixels import open_pixels
from imgret.search.examples import Example, Resolved
from imgret.search.hits import Results

PAGE_OF_SCENES = 300
MAP_TILE = 256
# Hot pixels are found at full resolution, which is too slow for a map tile that shows more than this.
MAX_HEAT_SPAN = 1024
MAX_UPLOADS = 20
UPLOAD_SUFFIXES = (".tif", ".tiff", ".jp2", ".png", ".jpg", ".jpeg", ".webp")
EXPORTS = ("csv", "geojson", "gpkg", "png", "zip")


@dataclass(frozen=True)
class Session:
    archive: Archive
    judgements: Judgements
    scratch: Path

    def warm_up(self) -> None:
        """Check and load the index now, so that the first click is as quick as the rest, and damage shows at once."""
        snapshot = self.archive.snapshot()
        self.search(Question(like=[Pointer(tile=snapshot.tile_ids(snapshot.live_rows()[:1])[0])]))

    def overview(self) -> dict[str, Any]:
        snapshot = self.archive.snapshot()
        sensors = snapshot.catalogue.rows(
            "SELECT DISTINCT sensor FROM scenes WHERE removed IS NULL AND sensor IS NOT NULL"
        )
        return {
            "name": snapshot.folder.name,
            "scenes": snapshot.scene_count,
            "tiles": snapshot.tile_count,
            "tile_size": snapshot.settings.tile_size,
            "infrared": {"swir16", "swir22"} <= {*snapshot.settings.bands},
            "sensors": sorted(sensor for (sensor,) in sensors),
            "attributes": sorted(snapshot.attributes),
            "judgements": str(self.judgements.path),
        }

    def scenes(self, text: str) -> dict[str, Any]:
        snapshot, words = self.archive.snapshot(), text.casefold().split()
        found = [
            s for s in snapshot.scenes if all(word in f"{s.name} {s.date} {s.sensor}".casefold() for word in words)
        ]
        found.sort(key=lambda scene: (scene.date or "", scene.name), reverse=True)
        hot = set(snapshot.column("scene")[snapshot.column("hot_pixels") > 0].tolist())
        shown = [{"key": s.key, "name": s.name, "date": s.date, "hot": s.serial in hot} for s in found[:PAGE_OF_SCENES]]
        return {"scenes": shown, "total": len(found)}

    def scene(self, key: str) -> dict[str, Any]:
        snapshot = self.archive.snapshot()
        scene = _scene(snapshot, key)
        tiles = snapshot.tiles(snapshot.rows_of(scene.serial))
        hot = tiles[tiles["hot_pixels"] > 0][["row", "col"]].tolist()
        return {"key": key, "hot": hot} | {
            name: getattr(scene, name) for name in ("name", "date", "sensor", "width", "height")
        }

    def map_tile(self, key: str, out: int, x: int, y: int, view: str) -> bytes:
        """A square of a scene, zoomed `out` by that many halvings from the archive's resolution."""
        snapshot = self.archive.snapshot()
        record, bands = _scene(snapshot, key), snapshot.settings.bands
        span, sheet = MAP_TILE << min(out, 20), Image.new("RGBA", (MAP_TILE, MAP_TILE))
        height, width = min(span, record.height - y * span), min(span, record.width - x * span)
        if min(height, width) <= 0:
            return png(sheet)
        box = snapshot.frame(record).scene_box(y * span, x * span, (height, width))
        shape = (max(1, round(height * MAP_TILE / span)), max(1, round(width * MAP_TILE / span)))
        preview = view != "heat" or max(box[2] - box[0], box[3] - box[1]) > 2 * MAX_HEAT_SPAN
        roles = [bands[index] for index in sorted({*channels(bands, infrared=view != "true")})]
        try:
            with open_pixels(
                replace(record.scene.only(roles), cloud=None), snapshot.settings.ranges, preview=preview
            ) as read:
                sheet.paste(
                    render_window(read(box, shape), box, roles, view if not preview or view == "true" else "auto")
                )
        except SceneError:
            sheet.paste(placeholder(max(shape)).crop((0, 0, shape[1], shape[0])))
        return png(sheet)

    def thumbnail(self, tile: str, view: str) -> bytes:
        snapshot = self.archive.snapshot()
        return png(
            tile_pictures(snapshot, np.array([_row(snapshot, tile)]), view, max(128, snapshot.settings.tile_size))[0]
        )

    def new_upload(self, name: str) -> tuple[str, Path]:
        """Each upload has a folder of its own, so that one can never be another's sidecar."""
        if not name.lower().endswith(UPLOAD_SUFFIXES):
            raise InputError(f"{name} cannot be an example. Drop a file ending in {', '.join(UPLOAD_SUFFIXES)}.")
        for old in sorted(self.scratch.glob("upload-*"), key=lambda folder: folder.stat().st_mtime)[: 1 - MAX_UPLOADS]:
            shutil.rmtree(old, ignore_errors=True)
        token = f"upload-{uuid.uuid4().hex}"
        (self.scratch / token).mkdir()
        return token, self.scratch / token / re.sub(r"[^A-Za-z0-9.()-]", "_", name)[-120:].lstrip(".")

    def search(self, question: Question) -> dict[str, Any]:
        results = self._results(question)
        examples = {
            kind: [self._shown(results.snapshot, example, question.view) for example in getattr(results, kind)]
            for kind in ("like", "unlike")
        }
        return feature_collection(results) | examples | {"method": results.method}

    def export(self, kind: str, question: Question) -> bytes:
        if kind not in EXPORTS:
            raise InputError(f"There is no export {kind!r}. Use {', '.join(EXPORTS)}.")
        with (
            tempfile.TemporaryDirectory(dir=self.scratch) as folder,
            tempfile.TemporaryDirectory(dir=self.scratch) as chips,
        ):
            target = Path(folder, f"hits.{kind}")
            export(self._results(question), chips if kind == "zip" else target, view=question.view)
            if kind == "zip":
                shutil.make_archive(str(target.with_suffix("")), "zip", chips)
            return target.read_bytes()

    def judged(self, who: Assessor) -> dict[str, bool]:
        return self.judgements.of(who.assessor, who.label)

    def judge(self, judgement: Judgement) -> dict[str, bool]:
        snapshot = self.archive.snapshot()
        rows = np.array([_row(snapshot, judgement.tile)])
        scene = snapshot.scene(int(snapshot.tiles(rows)["scene"][0]))
        entry = {"tile": snapshot.tile_ids(rows)[0], "label": judgement.label, "assessor": judgement.assessor}
        self.judgements.record(entry | {"scene": scene.name, "date": scene.date or ""}, judgement.relevant)
        return self.judged(judgement)

    def evaluate(self, who: Assessor) -> dict[str, Any]:
        if sum(self.judged(who).values()) < 2:
            raise InputError("Mark two or more hits as right first.")
        result = evaluate(self.archive, self.judgements.path, label=who.label, unjudged="skip")
        return {
            "queries": len(result.queries),
            "systems": {system["name"]: system["mean"]["map"] for system in result.systems},
        }

    def watch(self, request: NewWatch) -> dict[str, Any]:
        receiver = self.archive.folder / "alerts.jsonl"
        options = request.model_dump(include={"within", "bbox", "where"})
        saved = self.archive.add_watch(request.name, *self._examples(request), notify=receiver, **options)
        return {"name": saved.name, "threshold": saved.threshold, "notify": str(receiver)}

    def _results(self, question: Question) -> Results:
        return self.archive.query(*self._examples(question), **question.model_dump(exclude={"like", "unlike", "view"}))

    def _examples(self, question: Question) -> tuple[list[Example], list[Example]]:
        return [*map(self._example, question.like)], [*map(self._example, question.unlike)]

    def _example(self, pointer: Pointer) -> Example:
        snapshot = self.archive.snapshot()
        if pointer.upload is not None:
            files = (
                list((self.scratch / pointer.upload).glob("*"))
                if re.fullmatch(r"upload-[0-9a-f]{32}", pointer.upload)
                else []
            )
            if not files:
                raise InputError("That file is no longer here. Drop it again.")
            return Example(files[0], name=files[0].name)
        if pointer.scene is None:
            return Example(snapshot.tile_ids(np.array([_row(snapshot, pointer.tile or "")]))[0])
        scene = _scene(snapshot, pointer.scene)
        if pointer.box:
            (step_x, step_y), (left, top, right, bottom) = snapshot.frame(scene).step, pointer.box
            window = (left * step_x, top * step_y, (right - left) * step_x, (bottom - top) * step_y)
            return Example(scene.key, window, name=f"a box in {scene.name}")
        rows, half, (x, y) = snapshot.rows_of(scene.serial), snapshot.settings.tile_size / 2, pointer.point or (0, 0)
        tiles = snapshot.tiles(rows)
        gaps = np.maximum(np.abs(tiles["col"] + half - x), np.abs(tiles["row"] + half - y))
        if gaps.min() > half:
            raise InputError("The archive has no tile there. Click where the scene has data.")
        return Example(snapshot.tile_ids(rows[[gaps.argmin()]])[0])

    @staticmethod
    def _shown(snapshot: Snapshot, example: Resolved, view: str) -> dict[str, str]:
        if example.row is not None:
            return {"tile": snapshot.tile_ids(np.array([example.row]))[0], "title": example.stands_for}
        picture = base64.b64encode(png(example_picture(snapshot, example, view, 128))).decode()
        return {"picture": f"data:image/png;base64,{picture}", "title": f"{example.example}: {example.stands_for}"}


def _scene(snapshot: Snapshot, key: str) -> SceneRecord:
    for scene in snapshot.find_scenes("key = ?", key):
        return scene
    raise InputError("The archive has no such scene. It may have been removed: reload the page.")


def _row(snapshot: Snapshot, tile: str) -> int:
    if (row := snapshot.find_tile(tile)) is None:
        raise InputError("The archive has no such tile. It may have been removed: search again.")
    return row
