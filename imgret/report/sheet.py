"""A contact sheet: the examples, then the hits."""

import math
from collections.abc import Sequence
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from imgret.features.colours import channels
from imgret.pictures.tiles import example_picture, tile_pictures
from imgret.search.hits import Results

SIDE, CAPTION, GAP, TITLE = 192, 50, 10, 30
COLUMNS = 6
MAX_HITS = 240
_INK, _FAINT, _LIKE, _UNLIKE = (25, 28, 33), (95, 102, 112), (26, 127, 80), (190, 50, 50)


def contact_sheet(results: Results, view: str = "auto") -> Image.Image:
    snapshot, hits = results.snapshot, results.hits[:MAX_HITS]
    cells = [
        (
            example_picture(snapshot, example, view, SIDE),
            colour,
            [kind, example.example, f"{example.tile['hot_pixels'][0]} hot pixels"],
        )
        for kind, colour, examples in (("Example", _LIKE, results.like), ("Counter-example", _UNLIKE, results.unlike))
        for example in examples[:COLUMNS]
    ]
    for hit, picture in zip(hits, tile_pictures(snapshot, results.rows[:MAX_HITS], view, SIDE), strict=True):
        head = f"{hit.rank}." + ("" if hit.distance is None else f"  distance {hit.distance:.2f}")
        cells.append((picture, _INK, [head, hit.scene, f"{hit.date or 'no date'}, {hit.hot_pixels} hot pixels"]))
    columns = max(3, min(COLUMNS, len(cells)))
    sheet = Image.new(
        "RGB", (GAP + columns * (SIDE + GAP), TITLE + math.ceil(len(cells) / columns) * (SIDE + CAPTION + GAP)), "white"
    )
    draw = ImageDraw.Draw(sheet)
    draw.text((GAP, 8), _title(results, view, len(hits)), _FAINT, _font())
    for number, (picture, colour, lines) in enumerate(cells):
        x, y = GAP + number % columns * (SIDE + GAP), TITLE + number // columns * (SIDE + CAPTION + GAP)
        sheet.paste(picture, (x, y))
        if colour != _INK:
            draw.rectangle((x - 3, y - 3, x + SIDE + 2, y + SIDE + 2), outline=colour, width=3)
        for line, text in enumerate(lines):
            draw.text((x, y + SIDE + 4 + 15 * line), _fitted(text), _FAINT if line else colour, _font())
    return sheet


def _title(results: Results, view: str, shown: int) -> str:
    bands: Sequence[str] = results.snapshot.settings.bands
    colours = ", ".join(dict.fromkeys(bands[index] for index in channels(bands, infrared=view != "true")))
    count = f"{shown} of {len(results)}" if shown < len(results) else str(shown)
    return f"{count} hits. Colours: {colours}." + (" Hot pixels in cyan." if view == "heat" else "")


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(12)


def _fitted(text: str) -> str:
    """Cut from the front: the end of a name tells more."""
    text = " ".join(text.split())[-80:]
    while _font().getlength(text) > SIDE:
        text = "..." + text[4:]
    return text
