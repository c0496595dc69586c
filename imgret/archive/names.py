"""Finding scenes by what people call them: a name, a path or its end, with or without a suffix."""

import os
import re
from collections import defaultdict
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.io.text import folded

# What tables call the column that names a scene.
SCENE_COLUMNS = dict.fromkeys(
    ("scene_id", "scene_name", "file", "filename", "file_name", "path", "image", "product"), "scene"
)
_SUFFIX = re.compile(
    r"\.(tiff?|jp2|png|jpe?g|webp|img|nc|vrt|safe|zip|tar|tar\.gz|tgz|json|safe\.zip)$"
)
# Enough of a name's end to hold its suffix.
_ENDING = len(".tiff")


class _Alias(NamedTuple):
    """One thing that a scene is called."""

    text: str
    parts: list[str]
    scene: SceneRecord


class _Agreement(NamedTuple):
    """How well an alias fits a name. Earlier fields count first."""

    shared_parts: int
    same_suffix: bool
    same_spelling: bool


class SceneNames:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    @cached_property
    def sources(self) -> list[tuple[str, SceneRecord]]:
        """Every path that holds a scene, copies included."""
        by_key = {scene.key: scene for scene in self._snapshot.scenes}
        keys = self._snapshot.catalogue.sources.keys()
        return [(source, by_key[key]) for source, key in keys.items() if key in by_key]

    @cached_property
    def _by_last_part(self) -> dict[str, list[_Alias]]:
        named = list(self.sources)
        for scene in self._snapshot.scenes:
            named += [(scene.name, scene), (scene.key, scene)]
        table = defaultdict(list)
        for text, scene in named:
            if parts := _parts(text):
                table[parts[-1]].append(_Alias(text, parts, scene))
        return table

    def find(self, name: str, *, exactly: bool = False) -> SceneRecord | None:
        """The scene whose path shares the longest end with `name`.

        If `name` has folders, the nearest must agree. All must, if it is to match `exactly` or is
        the path of a file that is there.
        """
        wanted = _parts(name)
        aliases = self._by_last_part.get(wanted[-1], []) if wanted else []
        if aliases and (exactly or len(wanted) > 1) and os.path.exists(name):
            aliases = [alias for alias in aliases if _is_same_file(alias.text, name)]
            least = 1
        else:
            least = len(wanted) if exactly else min(len(wanted), 2)
        scored = [(_agreement(alias, name, wanted), alias.scene) for alias in aliases]
        scored = [(score, scene) for score, scene in scored if score.shared_parts >= least]
        if not scored:
            return None
        top = max(score for score, _ in scored)
        best, *others = {scene.serial: scene for score, scene in scored if score == top}.values()
        if others:
            raise InputError(
                f"{name!r} could be {best.source} or {others[0].source}. Give more of its path."
            )
        return best


def _is_same_file(source: str, path: str) -> bool:
    """A source is absolute. Any other alias is a name, and says nothing of where a file lies."""
    return os.path.isabs(source) and os.path.exists(source) and os.path.samefile(source, path)


def _parts(path: str) -> list[str]:
    bare = _SUFFIX.sub("", folded(path).replace("\\", "/"))
    return [part for part in bare.split("/") if part not in ("", ".", "..")]


def _agreement(alias: _Alias, name: str, wanted: list[str]) -> _Agreement:
    pairs = zip(reversed(alias.parts), reversed(wanted), strict=False)
    return _Agreement(
        shared_parts=len(list(takewhile(lambda pair: pair[0] == pair[1], pairs))),
        same_suffix=folded(alias.text).endswith(folded(name)[-_ENDING:]),
        same_spelling=alias.text.endswith(name),
    )
