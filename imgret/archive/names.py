"""Finding scenes by what people call them: a name, a path or the end of one, with or without its suffix."""

import re
from collections import defaultdict
from functools import cached_property

from imgret.archive.catalogue import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.io.text import folded

# What tables call the column that names a scene.
SCENE_COLUMNS = dict.fromkeys(
    ("scene_id", "scene_name", "file", "filename", "file_name", "path", "image", "product"), "scene"
)
_SUFFIX = re.compile(r"\.(tiff?|jp2|png|jpe?g|webp|img|nc|vrt|safe|zip|tar|tar\.gz|tgz|json|safe\.zip)$")


def _parts(path: str) -> list[str]:
    return [part for part in _SUFFIX.sub("", folded(path).replace("\\", "/")).split("/") if part not in ("", ".", "..")]


class SceneNames:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    @cached_property
    def sources(self) -> list[tuple[str, SceneRecord]]:
        """Every path that holds a scene, copies included."""
        by_key = {scene.key: scene for scene in self._snapshot.scenes}
        rows = self._snapshot.catalogue.rows("SELECT source, key FROM sources WHERE key IS NOT NULL")
        return [(source, by_key[key]) for source, key in rows if key in by_key]

    @cached_property
    def _by_last_part(self) -> dict[str, list[tuple[list[str], str, SceneRecord]]]:
        table = defaultdict(list)
        for text, scene in [*self.sources, *((text, s) for s in self._snapshot.scenes for text in (s.name, s.key))]:
            if parts := _parts(text):
                table[parts[-1]].append((parts, text, scene))
        return table

    def find(self, name: str) -> SceneRecord | None:
        """The scene whose path shares the longest end with `name`."""
        wanted = _parts(name)
        scores: dict[int, tuple[tuple[int, bool, bool], SceneRecord]] = {}
        for parts, text, scene in self._by_last_part.get(wanted[-1], []) if wanted else []:
            pairs = list(zip(reversed(parts), reversed(wanted), strict=False))
            shared = next((count for count, (ours, theirs) in enumerate(pairs) if ours != theirs), len(pairs))
            score = (shared, folded(text).endswith(folded(name)[-5:]), text.endswith(name))
            scores[scene.serial] = max(score, scores.get(scene.serial, (score,))[0]), scene
        best = [scene for score, scene in scores.values() if score == max(other for other, _ in scores.values())]
        if len(best) > 1:
            raise InputError(f"{name!r} could be {best[0].source} or {best[1].source}. Give more of its path.")
        return best[0] if best else None
