"""Making a map from examples and annotations, and writing its files."""

import logging
from dataclasses import replace
from pathlib import Path

from imgret.api.exporting import write_hit_file
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.io.paths import PathLike
from imgret.labels.annotations import RELEVANT
from imgret.options.kinds import listed
from imgret.options.mapping import RASTERS, MapOptions
from imgret.options.outputs import HitFormat, is_folder
from imgret.report.maps import refuse_to_erase_answers, write_questions, write_raster, write_rasters
from imgret.search.mapping import Map, make_map
from imgret.search.matches.examples import is_mark

log = logging.getLogger(__name__)


def map_of(snapshot: Snapshot, options: MapOptions) -> Map:
    snapshot.require_tiles()
    for path in listed(options.doubtful):
        if _suffix(path) == ".csv":
            refuse_to_erase_answers(path)
    like, unlike = options.examples(options.like), options.examples(options.unlike)
    are_matches = all(is_mark(example, snapshot) for example in like)
    label = options.label or RELEVANT
    if options.annotations:
        from imgret.evaluation.examples import judged_examples

        judged = judged_examples(snapshot, listed(options.annotations), options.label)
        if lost := judged.unmatched:
            first = f"{lost[0].annotation}: {lost[0].reason}"
            log.warning("Annotations that match no tile are left out: %d (%s).", len(lost), first)
        like += judged.like
        unlike += judged.unlike
        are_matches &= judged.are_boxes
        label = judged.label
    if not like:
        raise InputError(f"The annotations mark nothing as {label}. Add some that do, or a --like.")
    options = replace(options, group=options.group or ("match" if are_matches else "tile"))
    return replace(make_map(snapshot, like, unlike, options), label=label)


def write_map(result: Map, options: MapOptions) -> None:
    for path in listed(options.doubtful):
        if _suffix(path) == ".png":
            write_hit_file(result.doubtful, path, HitFormat())
        else:
            write_questions(result, path)
    for path in listed(options.output):
        if is_folder(path):
            write_rasters(result, Path(path))
        elif _suffix(path) in RASTERS:
            write_raster(result, path)
        else:
            write_hit_file(result.hits, path, HitFormat())


def _suffix(path: PathLike) -> str:
    return Path(path).suffix.lower()
