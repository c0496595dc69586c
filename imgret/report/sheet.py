"""A contact sheet: the examples, then the hits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from imgret.features.colours import channels
from imgret.heat.wording import heat_words, pixel_words
from imgret.pictures.tiles import example_picture, pictures_of
from imgret.search.resolved import Resolved
from imgret.search.results import Results
from imgret.tiles.record import hot_pixels_of

# The layout, in pixels. A cell is a square picture over a caption of four lines.
PICTURE_SIDE = 192
FRAME_WIDTH = 3
FONT_SIZE = 12
LINE_HEIGHT = 15
CAPTION_TOP = 4
CAPTION_HEIGHT = 65
GAP = 10
TITLE_TOP = 8
TITLE_HEIGHT = 30
CELL_WIDTH = PICTURE_SIDE + GAP
CELL_HEIGHT = PICTURE_SIDE + CAPTION_HEIGHT + GAP

# Even a sheet of one hit needs room for its title.
MIN_COLUMNS = 3
MAX_COLUMNS = 6
# Forty rows, which is about 10,000 pixels high. The title tells if there are more hits.
MAX_HITS = 240
# More than fits under a picture. Cutting to this first spares measuring a long text many times.
_MAX_CAPTION_CHARACTERS = 80
_ELLIPSIS = "..."

Colour = tuple[int, int, int]
_INK = (25, 28, 33)
_GREY = (95, 102, 112)
_GREEN = (26, 127, 80)
_RED = (190, 50, 50)


@dataclass(frozen=True)
class _Cell:
    """A picture and its caption. An `accent` colours its heading, and frames it."""

    picture: Image.Image
    heading: str
    details: Sequence[str]
    accent: Colour | None = None


def contact_sheet(results: Results, view: str = "auto") -> Image.Image:
    """One picture of the examples and the hits. `view` is "auto", "true" or "heat"."""
    cells = [
        *_example_cells(results, results.like, "Example", _GREEN, view),
        *_example_cells(results, results.unlike, "Counter-example", _RED, view),
        *_hit_cells(results[:MAX_HITS], view),
    ]
    columns = max(MIN_COLUMNS, min(MAX_COLUMNS, len(cells)))
    rows = math.ceil(len(cells) / columns)
    size = (GAP + columns * CELL_WIDTH, TITLE_HEIGHT + rows * CELL_HEIGHT)
    sheet = Image.new("RGB", size, "white")
    ImageDraw.Draw(sheet).text((GAP, TITLE_TOP), _title(results, view), _GREY, _font())
    for number, cell in enumerate(cells):
        row, column = divmod(number, columns)
        _draw_cell(sheet, cell, GAP + column * CELL_WIDTH, TITLE_HEIGHT + row * CELL_HEIGHT)
    return sheet


def _example_cells(
    results: Results, examples: Sequence[Resolved], heading: str, accent: Colour, view: str
) -> list[_Cell]:
    """At most a row of them."""
    cells = []
    for example in examples[:MAX_COLUMNS]:
        picture = example_picture(results.snapshot, example, view, PICTURE_SIDE)
        details = [example.example, pixel_words(hot_pixels_of(example.tiles[0]))]
        cells.append(_Cell(picture, heading, details, accent))
    return cells


def _hit_cells(results: Results, view: str) -> list[_Cell]:
    pictures = pictures_of(results.snapshot, results.views(), view, PICTURE_SIDE)
    cells = []
    for hit, picture in zip(results, pictures, strict=True):
        heading = f"{hit.rank}."
        if hit.probability is not None:
            heading += f" probability {hit.probability:.2f}"
        elif hit.distance is not None:
            heading += f" distance {hit.distance:.2f}"
        heat = pixel_words(hit.hot_pixels)
        if results.lines.group == "scene" and hit.hot_pixels:
            heat += " in all"
        details = [hit.whereabouts or hit.scene, f"{hit.date or 'no date'}, {heat}"]
        details += [] if hit.hot_pixels is None else [heat_words(vars(hit))]
        cells.append(_Cell(picture, heading, details))
    return cells


def _draw_cell(sheet: Image.Image, cell: _Cell, left: int, top: int) -> None:
    sheet.paste(cell.picture, (left, top))
    draw = ImageDraw.Draw(sheet)
    if cell.accent:
        reach = PICTURE_SIDE + FRAME_WIDTH - 1  # Pillow's rectangle includes its last pixel
        frame = (left - FRAME_WIDTH, top - FRAME_WIDTH, left + reach, top + reach)
        draw.rectangle(frame, outline=cell.accent, width=FRAME_WIDTH)
    caption_top = top + PICTURE_SIDE + CAPTION_TOP
    draw.text((left, caption_top), _fitted(cell.heading), cell.accent or _INK, _font())
    for line, text in enumerate(cell.details, 1):
        draw.text((left, caption_top + line * LINE_HEIGHT), _fitted(text), _GREY, _font())


def _title(results: Results, view: str) -> str:
    bands = results.snapshot.settings.bands
    shown_bands = [bands[index] for index in channels(bands, infrared=view != "true")]
    colours = ", ".join(dict.fromkeys(shown_bands))
    count = f"{MAX_HITS} of {len(results)}" if len(results) > MAX_HITS else str(len(results))
    title = f"{count} hits. Colours: {colours}."
    if view == "heat":
        title += " Hot pixels in cyan."
    return title


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(FONT_SIZE)


def _fitted(text: str) -> str:
    """One line no wider than a picture. It is cut from the front: the end of a name tells more."""
    text = " ".join(text.split())[-_MAX_CAPTION_CHARACTERS:]
    while _font().getlength(text) > PICTURE_SIDE:
        text = _ELLIPSIS + text[len(_ELLIPSIS) + 1 :]
    return text
