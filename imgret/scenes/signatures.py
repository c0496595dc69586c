"""Telling a file's format by its first bytes, as GDAL does whatever the file is called."""

# TIFF and BigTIFF, each in both byte orders.
TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
JPEG_2000 = (b"\0\0\0\x0c",)
_LENGTH = 4


def of_file(path: str) -> bytes:
    """The first bytes of a file on disk, or none if it cannot be read."""
    try:
        with open(path, "rb") as stream:
            return stream.read(_LENGTH)
    except OSError:
        return b""
