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

        If `name` has folders, they must agree up to one that is more than a date or a number. To
        match `exactly`, all must, and its suffix too. The path of a file that is there stands for
        that file alone, and so does, to match exactly, any path into a folder here.
        """
        wanted = _parts(name)
        aliases = self._by_last_part.get(wanted[-1], []) if wanted else []
        if aliases and _is_path_here(name, wanted, exactly):
            aliases = [alias for alias in aliases if _is_same_file(alias.text, name)]
            least = 1
        elif exactly:
            suffix = _SUFFIX.search(folded(name))
            aliases = [one for one in aliases if not suffix or folded(one.text).endswith(suffix[0])]
            least = len(wanted)
        else:
            least = _telling_parts(wanted)
        scored = [(_agreement(alias, name, wanted), alias.scene) for alias in aliases]
        scored = [(score, scene) for score, scene in scored if score.shared_parts >= least]
        if not scored:
            return None
        top = max(score for score, _ in scored)
        best, *others = {scene.serial: scene for score, scene in scored if score == top}.values()
        if others and others[0].source == best.source:
            raise InputError(f"{best.source} has held several scenes. Give a tile's id instead.")
        if others:
            raise InputError(
                f"{name!r} could be {best.source} or {others[0].source}. Give more of its path."
            )
        return best


def _is_path_here(name: str, parts: list[str], exactly: bool) -> bool:
    if not exactly:
        return len(parts) > 1 and os.path.exists(name)
    return os.path.exists(name) or os.path.isabs(name) or os.path.isdir(os.path.dirname(name))


def _telling_parts(parts: list[str]) -> int:
    """How many of a path's last parts tell it from another volcano's file of the same date."""
    folders = reversed(parts[:-1])
    dated = len(list(takewhile(lambda folder: not re.search(r"[^\W\d_]", folder), folders)))
    return min(len(parts), dated + 2)


def _is_same_file(source: str, path: str) -> bool:
    """A source is absolute. Any other alias is a name, and says nothing of where a file lies."""
    if not os.path.isabs(source):
        return False
    if os.path.exists(source) and os.path.exists(path):
        return os.path.samefile(source, path)
    return os.path.realpath(source) == os.path.realpath(path)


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
