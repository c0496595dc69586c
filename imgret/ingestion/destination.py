"""The archive that an ingest writes to, which may not exist yet."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from imgret.archive.catalogue import Catalogue, is_archive
from imgret.ingestion.defaults import check_options, new_settings
from imgret.ingestion.describing import Opened
from imgret.io.acceptance import accept
from imgret.options.ingest import SourceOptions
from imgret.scenes.given import Calibration
from imgret.scenes.model import Scaling
from imgret.tiles.settings import Settings, functions_in


class Destination:
    """`catalogue` is None until there is an archive. A `dry` one never makes any."""

    def __init__(self, folder: Path | None, options: SourceOptions, *, dry: bool = False) -> None:
        self.folder = folder
        self.options = options
        if not dry:
            accept(functions_in(os.fspath(options.features or "")))
        self.catalogue = _existing(folder) if folder else None
        self._dry = dry
        self.settings: Settings | None = None
        if self.catalogue:
            held = self.catalogue.settings
            check_options(held, options)
            if not dry:
                held.require_acceptance()
            self.settings = replace(held, weights=os.fspath(options.weights or "") or held.weights)

    def __repr__(self) -> str:
        return str(self.folder)

    def close(self) -> None:
        if self.catalogue:
            self.catalogue.close()

    @property
    def calibration(self) -> Calibration:
        """What the user says of files now, or said when the archive was made."""
        options = self.options
        remembered = Calibration(overrides=False)
        if self.catalogue:
            remembered = self.catalogue.settings.calibration
        return remembered.overridden(options.bands, options.scale, options.offset)

    def precedents(self, lot: str) -> list[Scaling]:
        return self.catalogue.scenes.scalings_of(lot) if self.catalogue else []

    def settle(self, opened: Sequence[Opened]) -> Settings:
        """The archive's settings. If there is no archive, one is made to suit these scenes."""
        if self.settings is None:
            self.settings = new_settings(opened, self.options, with_model=not self._dry)
            if self.folder and not self._dry:
                self.catalogue = Catalogue.create(self.folder, self.settings)
        return self.settings


def _existing(folder: Path) -> Catalogue | None:
    if not is_archive(folder):
        return None
    catalogue = Catalogue(folder)
    if catalogue.scenes.last_serial():
        return catalogue
    catalogue.close()  # an archive that never held a scene has nothing to keep its settings for
    return None
