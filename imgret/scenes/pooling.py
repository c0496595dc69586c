"""Settling guesses by the evidence of a lot: the files of one kind that came together."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from imgret.errors import SceneError
from imgret.scenes.model import INFERRED, Guess, Scaling, Scene

# The scalings with which an archive has read the scenes of a lot.
Precedents = Callable[[str], Iterable[Scaling]]

_BY_NAME = f"{INFERRED} from names or tags"
_BY_PIXELS = f"{INFERRED} from the pixels of the files that came together"


@dataclass
class _Evidence:
    """The scalings that the user `told` for a lot, and those that its files bear out.

    Attributes:
        proved: Each is certain for some file.
        shown: Each has left its mark on one.
        needed: Each is too rare to be certain, but is all that fits one.
    """

    told: set[Scaling] = field(default_factory=set)
    proved: set[Scaling] = field(default_factory=set)
    shown: set[Scaling] = field(default_factory=set)
    needed: set[Scaling] = field(default_factory=set)


def no_precedents(_: str) -> Iterable[Scaling]:
    return ()


def settle_all(
    scenes: Sequence[Scene], precedents: Precedents = no_precedents
) -> list[Scene | SceneError]:
    """Each scene with its scaling, or why it is refused."""
    guesses = defaultdict(list)
    for scene in scenes:
        if scene.guess:
            guesses[scene.lot].append(scene.guess)

    @cache
    def evidence(lot: str) -> _Evidence:
        return _pooled(guesses[lot], precedents(lot))

    def settled(scene: Scene) -> Scene | SceneError:
        guess = scene.guess
        if not guess:
            return scene
        if guess.rare and guess.rare in evidence(scene.lot).needed:
            guess = replace(guess, possible=(*guess.possible, guess.rare), certain=None)
        scaling = _certain(guess) or _chosen(guess, evidence(scene.lot))
        return scene.scaled(scaling) if scaling else _refusal(guess)

    return [settled(scene) for scene in scenes]


def settle(scene: Scene, precedents: Precedents = no_precedents) -> Scene:
    (outcome,) = settle_all([scene], precedents)
    if isinstance(outcome, SceneError):
        raise outcome
    return outcome


def _pooled(guesses: Iterable[Guess], precedents: Iterable[Scaling]) -> _Evidence:
    evidence = _Evidence()
    for guess in guesses:
        evidence.proved.update(filter(None, [guess.certain]))
        evidence.shown.update(filter(None, [guess.shown]))
        if len(guess.possible) == 1 and not guess.certain:
            evidence.needed.update(guess.possible)
    for scaling in precedents:
        (evidence.proved if scaling.is_inferred else evidence.told).add(scaling)
    return evidence


def _certain(guess: Guess) -> Scaling | None:
    if not guess.certain or guess.certain == guess.remembered:
        return guess.certain and guess.remembered
    return replace(guess.certain, origin=_BY_NAME if guess.named else _BY_PIXELS)


def _chosen(guess: Guess, evidence: _Evidence) -> Scaling | None:
    """The user's word for this lot comes first, then a name, then what all its files agree on."""
    told = [scaling for scaling in evidence.told if scaling in guess.possible]
    if len(told) == 1:
        return told[0]
    proved = evidence.proved.intersection(guess.possible)
    supported = proved | evidence.shown.intersection(guess.possible)
    # A name can outlive what it says: some tools take the offset off, and keep the product's name.
    if guess.named and (guess.named in supported or not proved):
        return replace(guess.named, origin=_BY_NAME)
    supported.update(filter(None, [guess.remembered]))
    rivals = evidence.needed.intersection(guess.possible) | set(filter(None, [guess.hinted]))
    if len(supported) != 1 or not rivals <= supported:
        return None
    return guess.remembered or replace(supported.pop(), origin=_BY_PIXELS)


def _refusal(guess: Guess) -> SceneError:
    if not guess.possible:
        return SceneError(
            "it declares no scale, and its numbers fit none that imgret knows. "
            "Give --scale and --offset, so that reflectance = scale * value + offset"
        )
    choices = (
        f"--scale {scaling.scale:.6g} --offset {scaling.offset:.6g} ({scaling.origin})"
        for scaling in guess.possible
    )
    if len(guess.possible) == 1:
        return SceneError(
            "it declares no scale, and its numbers fit no usual one. If it is right, give "
            f"{next(choices)}; or else your own, so that reflectance = scale * value + offset"
        )
    return SceneError(
        "it declares no scale, and neither its name nor its pixels leave only one. "
        f"Give {', or '.join(choices)}"
    )
