"""Pictures of tiles, read from their sources. The archive itself keeps no pixels."""
