"""Saving places, and a watch, whose threshold may come from annotations."""

from pathlib import Path

from imgret.archive.locking import preparing, writing
from imgret.monitoring.places import AddedPlaces, add_places, read_places
from imgret.monitoring.thresholds import FromExamples, Proposer
from imgret.monitoring.watches import Watch, add_watch
from imgret.options.places import AddPlacesOptions
from imgret.options.watch import WatchOptions


def save_watch(folder: Path, options: WatchOptions, declared: str = "") -> Watch:
    """`declared` is its entry in a config, if it comes from one."""
    propose: Proposer = FromExamples()
    if options.annotations:
        from imgret.evaluation.thresholds import FromAnnotations

        propose = FromAnnotations(options.annotations, options.label)
    with writing(folder, options.wait) as catalogue:
        return add_watch(catalogue, options, propose, declared)


def save_places(folder: Path, options: AddPlacesOptions) -> AddedPlaces:
    """The archive is made, if need be."""
    places = read_places(options)
    with preparing(folder, options.wait) as catalogue:
        return add_places(catalogue, places)
