"""Naming the bands of a stack: one file that holds them all."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from imgret.errors import SceneError
from imgret.scenes.band_names import by_colour, name_bands
from imgret.scenes.given import Calibration
from imgret.scenes.header import Header
from imgret.scenes.products.band_files import OpenedBands
from imgret.scenes.sensors import INFRARED, LANDSAT, SKIPPED, Sensor, is_unnamed, unnamed_role


def named_stack(
    header: Header, labels: Mapping[int, str], names: Sequence[str], given: Calibration
) -> OpenedBands:
    """The bands at some positions, with their roles.

    Args:
        header: The file's.
        labels: What each band is called, by its position; empty if nothing.
        names: The texts that may tell the sensor, the most telling first.
        given: What the user says.
    """
    naming = name_bands(list(labels.values()), names, given)
    roles = naming.roles
    if not any(roles):
        roles = by_colour([header.colours[position] for position in labels])
    if not any(roles) and header.dtype != "uint8":
        _refuse_lost_names(len(roles), naming.sensor, given)
    bands = [
        replace(header.bands[position], role=role or unnamed_role(number))
        for number, (position, role) in enumerate(zip(labels, roles, strict=True), 1)
        if role not in SKIPPED
    ]
    return replace(OpenedBands.of(header, bands), sensor=naming.sensor, given_names=naming.given)


def _refuse_lost_names(count: int, sensor: Sensor | None, given: Calibration) -> None:
    """The bands may well hold heat, which would go unseen. Asking for band1 takes them as raw."""
    sees_heat = sensor and (sensor is LANDSAT or "swir22" in sensor.roles.values())
    if (
        sensor
        and sees_heat
        and count >= len(INFRARED)
        and not any(map(is_unnamed, given.kept(sensor)))
    ):
        raise SceneError(
            f"it is from {sensor.name}, but does not say which its {count} bands are. Name all "
            f"{count} in order with --bands, in words such as blue,green,red,nir08,swir16,swir22, "
            f"and write {SKIPPED[0]} for those to leave out"
        )
