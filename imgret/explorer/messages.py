"""What the page may ask. It can name no file: examples are tiles, parts of scenes, or uploads.

A search or a watch takes the options of its verb. The rest of the messages are the page's own.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter

from imgret.errors import InputError
from imgret.options.declaration import declared
from imgret.options.examples import MAX_EXAMPLES, Example
from imgret.options.search import QueryOptions
from imgret.options.tables import from_page
from imgret.options.watch import WatchOptions

# A screenful of cards; and as many as a browser draws without delay.
USUAL_HITS = 24
MAX_HITS = 500

Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=300)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
# In a table of annotations, these two signs separate labels.
Label = Annotated[Name, StringConstraints(pattern=r"^[^;|]+$")]
Json = dict[str, Any]
Verb = TypeVar("Verb", QueryOptions, WatchOptions)


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Pointer(Message):
    """An example: a `tile`, an `upload`, or a `point` (x, y) or a `box` of a `scene`.

    A box is left, top, right and bottom. Both are in pixels at the archive's resolution.
    """

    tile: Text | None = None
    scene: Text | None = None
    point: tuple[float, float] | None = None
    box: tuple[float, float, float, float] | None = None
    upload: Text | None = None


class Assessor(Message):
    assessor: Name
    label: Label


class Judgement(Assessor):
    """`relevant` is None to take a judgement back."""

    tile: Text
    relevant: bool | None


JSON_OBJECT = TypeAdapter(Json)
_POINTERS = TypeAdapter(Annotated[list[Pointer], Field(max_length=MAX_EXAMPLES)])


def read_query(message: Json, follow: Callable[[Pointer], Example]) -> QueryOptions:
    options = _read(QueryOptions, {"k": USUAL_HITS} | message, follow)
    if options.k is None or options.k > MAX_HITS:
        raise InputError(f"The page shows up to {MAX_HITS} hits. Give -k from 1 to that.")
    return options


def read_watch(message: Json, follow: Callable[[Pointer], Example], notify: str) -> WatchOptions:
    """The page sends the search on show, with options that a watch does not have."""
    of_watch = {field.name for field in declared(WatchOptions)}
    only_of_query = {field.name for field in declared(QueryOptions)} - of_watch
    kept = {name: value for name, value in message.items() if name not in only_of_query}
    if kept.get("group") != "match":
        kept.pop("group", None)
    return _read(WatchOptions, kept, follow, notify=notify)


def _read(
    verb: type[Verb], message: Json, follow: Callable[[Pointer], Example], **fixed: Any
) -> Verb:
    others = dict(message)
    for name in ("like", "unlike"):
        fixed[name] = [follow(p) for p in _POINTERS.validate_python(others.pop(name, []))]
    return from_page(verb, others, **fixed)
