"""The step that makes new tiles searchable: their vectors, and an Annoy forest over them."""

import numpy as np

from imgret.archive.catalogue import Catalogue
from imgret.archive.refitting import add_segment
from imgret.archive.snapshot import Snapshot
from imgret.archive.writer import Change
from imgret.ingestion.pending import Pending
from imgret.tiles.record import TILE


def build_index(pending: Pending, catalogue: Catalogue, last: bool) -> Change:
    """Write the pending scenes as a segment, which nobody sees until it is committed.

    `last` says that no more tiles are coming in this run.
    """
    change = Change(Snapshot(catalogue))
    # np.concatenate compares the scenes' record types, which is slow for thousands of chips.
    tiles = np.frombuffer(bytearray().join(scene.tiles.tobytes() for scene in pending.scenes), TILE)
    serials = catalogue.scenes.last_serial() + 1 + np.arange(len(pending.scenes))
    tiles["scene"] = serials.repeat([scene.count for scene in pending.scenes])
    descriptors = (part for scene in pending.scenes for part in scene.descriptors)
    add_segment(change, change.write_contents(tiles, descriptors), last=last)
    return change
