"""What an archive holds, in a few figures."""

from typing import Any

from imgret.archive.snapshot import Snapshot


def archive_info(snapshot: Snapshot) -> dict[str, Any]:
    """What `imgret info --json` prints. A damaged file is an error."""
    catalogue = snapshot.catalogue
    for file in snapshot.files.values():
        file.checked_path(snapshot.folder)
    waiting = catalogue.unaccepted()
    totals = catalogue.scenes.totals()
    sensors = {sensor or "unknown": count for sensor, count in totals.sensors.items()}
    catalogue_bytes = sum(path.stat().st_size for path in snapshot.folder.glob("catalogue.*"))
    data_bytes = sum(file.size for file in snapshot.files.values())
    records = [segment.record for segment in snapshot.segments]
    return {
        "archive": str(snapshot.folder),
        "format": catalogue.database.stored_format,
        "scenes": totals.scenes,
        "tiles": totals.tiles,
        "first_date": totals.first_date,
        "last_date": totals.last_date,
        "sensors": dict(sorted(sensors.items())),
        **snapshot.settings.summary(),
        "metric_version": snapshot.metric_version,
        "segments": [
            {"tiles": record.tiles, "search_k": record.search_k, "recall": record.recall}
            for record in records
        ],
        "bytes": catalogue_bytes + data_bytes,
        "attributes": sorted(snapshot.attributes),
        "watches": sorted(watch.name for watch in catalogue.watches.all()),
        "inferred": [vars(inference) for inference in catalogue.scenes.inferences()],
        "heat_unknown": snapshot.settings.why_no_heat(),
        "damaged": [scene.source for scene in snapshot.damaged],
        "unaccepted": waiting.request(snapshot.folder) if waiting else None,
        "failed": [
            {"source": record.source, "reason": record.reason}
            for record in catalogue.sources.failed()
        ],
    }
