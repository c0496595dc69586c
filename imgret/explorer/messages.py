"""What the page may ask. No field can name a file: examples are tiles, parts of scenes, or uploads."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from imgret.search.query import MAX_EXAMPLES

Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=300)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
Label = Annotated[Name, StringConstraints(pattern=r"^[^;|]+$")]
View = Literal["auto", "true", "heat"]


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Pointer(Message):
    """A `point` (x, y) or a `box` (left, top, right, bottom) is in the scene's pixels at the archive's resolution."""

    tile: Text | None = None
    scene: Text | None = None
    point: tuple[float, float] | None = None
    box: tuple[float, float, float, float] | None = None
    upload: Text | None = None


class Question(Message):
    like: list[Pointer] = Field(min_length=1, max_length=MAX_EXAMPLES)
    unlike: list[Pointer] = Field(default=[], max_length=MAX_EXAMPLES)
    k: int = Field(default=24, ge=1, le=500)
    within: float | None = None
    group: Literal["tile", "scene", "event"] = "tile"
    other_scenes: bool = False
    bbox: tuple[float, float, float, float] | None = None
    after: Text | None = None
    before: Text | None = None
    where: list[Text] = Field(default=[], max_length=20)
    view: View = "auto"


class NewWatch(Question):
    name: Name


class Assessor(Message):
    assessor: Name
    label: Label


class Judgement(Assessor):
    tile: Text
    relevant: bool | None
