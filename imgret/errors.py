"""Every failure that a user can act on. A message names the file, the cause and the way out."""


class ImgretError(Exception):
    """The root of all imgret's errors."""


class InputError(ImgretError):
    """An option, table or config cannot be understood."""


class SceneError(ImgretError):
    """A raster or product cannot be read, or does not fit the archive."""


class ChangedSourceError(SceneError):
    """A scene's source holds other pixels than it did when it was ingested."""


class ModelError(ImgretError):
    """A network or a feature plug-in cannot be loaded or run."""


class ArchiveError(ImgretError):
    """An archive is missing, empty or cannot be written."""


class DamagedArchiveError(ArchiveError):
    """A file of an archive is not what the catalogue recorded."""


class ArchiveLockedError(ArchiveError):
    """Another process is writing the archive."""


class WorkerDiedError(ImgretError):
    """A worker process ended in the middle of its work."""


class ServerError(ImgretError):
    """A server cannot be started or reached."""
