"""The bulletin as one HTML page that needs no other file."""

import base64
import io
import re
from collections.abc import Sequence

from markupsafe import Markup, escape

from imgret.archive.snapshot import Snapshot
from imgret.heat.wording import area_words, heat_words
from imgret.monitoring import precedents
from imgret.monitoring.bulletin import Bulletin, Entry
from imgret.monitoring.history import Observation
from imgret.pictures.captioned import outlined
from imgret.report import sparklines
from imgret.report.pages import render_page
from imgret.scenes.sensors import family_of
from imgret.search.views import setting_of

# A hundred such pictures make about 3 MB, which mail servers take.
PICTURE_SIDE = 340
_JPEG_QUALITY = 80
# The outline of a mark for each sensor in turn, as an SVG path from its centre.
_SHAPES = (
    "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0 -6 0",
    "m-2.7 -2.7h5.4v5.4h-5.4z",
    "m0 -3.8l3.5 6.4h-7z",
    "m0 -3.8l3.8 3.8l-3.8 3.8l-3.8 -3.8z",
)


def bulletin_page(snapshot: Snapshot, bulletin: Bulletin, note: str | None) -> str:
    entries = bulletin.places
    return render_page(
        "bulletin.html",
        bulletin=bulletin,
        note=note,
        damaged=len(snapshot.damaged),
        cards=[_card(snapshot, entry, bulletin) for entry in entries],
        shapes=_shapes(entries),
        box=sparklines,
        precedents=precedents,
        area_words=area_words,
        whole_dates=_whole_dates,
    )


def _whole_dates(text: str) -> Markup:
    """So that no line breaks at a date's hyphen."""
    return Markup(re.sub(r"\d{4}-\d\d-\d\d", r'<span class="date">\g<0></span>', str(escape(text))))


def _card(snapshot: Snapshot, entry: Entry, bulletin: Bulletin) -> dict[str, object]:
    shown = entry.last_clear or entry.last_pass
    over_vent = [one for one in entry.history if one.state != "unknown"]
    return {
        "entry": entry,
        "shown": shown,
        "heat": heat_words(vars(shown)) if shown.hot_area else None,
        "picture": _picture(snapshot, shown, entry),
        "plot": sparklines.sparkline(over_vent or entry.history, bulletin.start, bulletin.end),
    }


def _picture(snapshot: Snapshot, shown: Observation, entry: Entry) -> str:
    event = shown.events[0] if shown.events else None
    view = setting_of(snapshot, shown.row, event, entry.history.vent)
    content = io.BytesIO()
    outlined(snapshot, view, PICTURE_SIDE).save(
        content, "JPEG", quality=_JPEG_QUALITY, subsampling=0
    )
    return f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"


def _shapes(entries: Sequence[Entry]) -> dict[str | None, str]:
    sensors = {observation.sensor for entry in entries for observation in entry.history}
    ordered = sorted(sensors, key=lambda sensor: (family_of(sensor) != "sentinel-2", sensor or ""))
    return {sensor: _SHAPES[number % len(_SHAPES)] for number, sensor in enumerate(ordered)}
