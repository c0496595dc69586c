"""What an alert says: its document, its text and its picture."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.archive.watch_table import Json
from imgret.heat.wording import area_words, heat_words
from imgret.io.files import fingerprint, replacing
from imgret.monitoring.watches import Watch
from imgret.search.hits import WINDOW, make_hits
from imgret.search.lines import Lines
from imgret.search.views import setting_of, views_of

# These belong to a place in a ranking, which an alert does not have.
_NOT_IN_ALERTS = ("rank", "heat_distance", "look_distance", "probability")


def picture_path(folder: Path, alert_id: str) -> Path:
    return Path(os.path.abspath(folder), "alerts", f"{alert_id}.png")


def scene_alert_id(watch: Watch, scene: SceneRecord) -> str:
    """The id of the one alert that a watch may raise on a scene as such."""
    return fingerprint(watch.name, scene.key)


def largest_of(lines: Lines) -> Lines:
    """The line with the most heat, which an alert on their scene is of."""
    return lines[np.argmax(lines.figures["hot_area"], keepdims=True)]


def make_alert(snapshot: Snapshot, watch: Watch, alert_id: str, line: Lines, **more: Any) -> Json:
    """The document of one line's event, with `more` keys. Its picture is written."""
    from imgret.pictures.captioned import captioned, outlined
    from imgret.pictures.rendering import png

    (hit,) = make_hits(snapshot, line, None)
    path = picture_path(snapshot.folder, alert_id)
    left_out = {*_NOT_IN_ALERTS, *(() if hit.match else ("match", *WINDOW))}
    document = {
        "id": alert_id,
        "watch": watch.name,
        **{name: value for name, value in vars(hit).items() if name not in left_out},
        "threshold": watch.threshold,
        "metric_version": watch.metric_version,
        "picture": str(path),
        "change": None,
        **more,
    }
    view = setting_of(snapshot, int(line.rows[0]), line.events[0])
    if hit.match:
        (view,) = views_of(snapshot, line)
    with replacing(path) as temporary:
        temporary.write_bytes(png(captioned(outlined(snapshot, view), _sentences(document))))
    return document | {"text": text_of(document)}


def text_of(alert: Mapping[str, Any]) -> str:
    return "\n".join([*_sentences(alert), f"Scene {alert['scene']}. Watch {alert['watch']}."])


def _sentences(alert: Mapping[str, Any]) -> list[str]:
    """The news, the figures, and when and where."""
    degrees = "" if alert["lon"] is None else _degrees(alert["lon"], alert["lat"])
    where = alert.get("whereabouts") or degrees or alert["scene"]
    heat = heat_words(alert)
    if alert.get("change"):
        headline = f"{alert['place']}: {alert['change_words']}"
    elif count := alert.get("matches"):
        headline = (
            f"{where}: {'a match' if count == 1 else f'{count} matches'} for {alert['watch']}"
        )
    else:
        headline = f"{where}: {'heat' if alert['hot_area'] else 'a match for ' + alert['watch']}"
    if alert.get("place_hot_area", 0) > (alert["hot_area"] or 0):
        heat += f"; {area_words(alert['place_hot_area'])} in all"
    sentences = [f"{headline}.", f"{heat[:1].upper()}{heat[1:]}." if heat else ""]
    when = [alert["date"] or "No date", alert["sensor"]]
    position = [where if alert.get("change") else None, degrees if degrees != where else None]
    sentences += [f"{', '.join(filter(None, part))}." for part in (when, position) if any(part)]
    if seen := alert.get("earlier_clear"):
        sentences.append(
            f"This spot was hot on {alert['earlier_hot']} of {seen} earlier clear dates."
        )
    return list(filter(None, sentences))


def _degrees(lon: float, lat: float) -> str:
    return f"{abs(lat):.3f}°{'NS'[lat < 0]} {abs(lon):.3f}°{'EW'[lon < 0]}"
