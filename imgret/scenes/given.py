"""What the user says of files' bands and numbers, now or when the archive was made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from imgret.errors import SceneError
from imgret.scenes.labels import may_be_landsat_infrared, role_of, sensor_of
from imgret.scenes.sensors import SENTINEL_2, SKIPPED, Sensor, is_unnamed

# Stands between a file's label and the user's name for it, as in B5=nir08.
RENAMED_TO = "="


@dataclass(frozen=True)
class Calibration:
    """Names for bands, and value = scale * number + offset.

    Attributes:
        bands: The names of a file's bands in order, of those to use, or pairs such as B5=nir08.
        scale: The scale, if the user gave one.
        offset: The offset, if the user gave one.
        overrides: True if the numbers were given for this run, and beat the files' own tags.
            False if an archive remembered them, and they only fill gaps.
        renames: The same for the names.
        wanted: The archive's roles, if there is an archive.
        sensors: Those of the files for which an archive remembers all this. None is an unknown one.
    """

    bands: tuple[str, ...] = ()
    scale: float | None = None
    offset: float | None = None
    overrides: bool = True
    renames: bool = True
    wanted: tuple[str, ...] = ()
    sensors: tuple[str | None, ...] = ()

    def overridden(
        self, bands: Sequence[str], scale: float | None, offset: float | None
    ) -> "Calibration":
        """The calibration that applies when the user gives these now; itself if they give none."""
        if not bands and scale is None and offset is None:
            return self
        names = replace(self, bands=tuple(bands), renames=True) if bands else self
        return replace(names, scale=scale, offset=offset, overrides=True)

    @property
    def has_numbers(self) -> bool:
        return self.scale is not None or self.offset is not None

    def for_sensor(self, sensor: Sensor | None) -> "Calibration":
        """Without what was remembered for another sensor."""
        if sensor is None or sensor.name in self.sensors:
            return self
        numbers = self if self.overrides else replace(self, scale=None, offset=None)
        # Files that did not name their sensor may have been this one's.
        return numbers if self.renames or None in self.sensors else replace(numbers, bands=())

    @property
    def names(self) -> tuple[str, ...]:
        """`bands`, without the labels that they rename."""
        return tuple(name.rpartition(RENAMED_TO)[2].strip() for name in self.bands)

    def roles(self, sensor: Sensor | None = None) -> tuple[str, ...]:
        """The role of each of `bands`, for a file of this sensor. An unknown name is its own role.

        Numbers are that sensor's, unless they can only be another's.
        """
        names = self.names
        labels = [name for name in names if not is_unnamed(name)]
        numbering = sensor_of([], labels) or sensor
        if not (numbering and numbering.roles):
            if may_be_landsat_infrared(labels):
                raise SceneError(
                    f"nothing tells whose numbers {', '.join(names)} are. "
                    "Give --bands common names, such as nir08,swir16,swir22"
                )
            numbering = SENTINEL_2
        roles = (None if is_unnamed(name) else role_of(name, numbering) for name in names)
        return tuple(role or name.lower() for role, name in zip(roles, names, strict=True))

    def kept(self, sensor: Sensor | None) -> tuple[str, ...]:
        """The archive's roles or, for a new one, those of `bands`; none if the user has no wish."""
        return self.wanted or tuple(role for role in self.roles(sensor) if role not in SKIPPED)
