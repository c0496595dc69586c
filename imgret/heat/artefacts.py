"""Regions that the instrument made, which no amount of evidence can turn into heat."""

import numpy as np

from imgret.heat.background import unexplained
from imgret.heat.candidates import DAYLIGHT, DEAD
from imgret.heat.survey import Survey

# Heat adds light to swir22. Below this share of the anomaly, swir16 has lost light instead.
LEAST_GAIN = 0.2
# A stripe along the edge of the data loses about half of its fringe.
EDGE_SHARE = 0.3
# Fewer pixels than this are a spot that happens to lie at the edge, not a stripe.
STRIPE_PIXELS = 6
# Anything above 650 K raises swir16 by more than this share of swir22's excess.
LEAST_SLOPE = 0.02
# Round real vents, the ground's own spots in swir16 stay below this share of the vent's peak.
ECHO_STRENGTH = 0.45
# One glint beside a long flow is no image of it. An echo has at least this share of its pixels.
ECHO_SIZE = 0.3
# The share of a fringe that lies below its brighter side.
BRIGHT_SIDE = 0.85
# A cloud is not quite even, so that its edge may be a little brighter than what lies beside it.
CLOUD_MARGIN = 1.05


def is_artefact(survey: Survey) -> np.ndarray:
    """A flag for each region."""
    bad_band = _swir16_fell(survey) | _nir_is_dead(survey) | _lines_an_edge(survey)
    parallax = _has_echo(survey) | _borders_cloud(survey)
    return np.asarray(bad_band | parallax)


def _swir16_fell(survey: Survey) -> np.ndarray:
    """swir22 leads only because swir16 has no true value."""
    groups, ground = survey.body.groups, survey.ground
    # The dim ground is the yardstick, since a vent may lie in a gap between bright clouds.
    gain = groups.mean(survey.body.swir22) + ground.swir22 - ground.dim_swir22
    anomaly = groups.mean(np.nan_to_num(unexplained(survey.around.body, ground.ratio)))
    return np.asarray(gain < LEAST_GAIN * anomaly)


def _nir_is_dead(survey: Survey) -> np.ndarray:
    """Sand passes for a saturated core where near infrared has no true value."""
    body = survey.around.body
    dead = body.groups.median(body.pixels.nir) < DEAD
    return np.asarray(dead & (survey.ground.nir > DAYLIGHT))


def _lines_an_edge(survey: Survey) -> np.ndarray:
    """A stripe along the edge of the data that swir22 alone sees."""
    body, groups = survey.body, survey.body.groups
    stripe = (survey.around.lost_fringe >= EDGE_SHARE) & (groups.sizes() >= STRIPE_PIXELS)
    one_band = groups.sum(body.swir16) < LEAST_SLOPE * np.abs(groups.sum(body.swir22))
    return np.asarray(stripe & one_band)


def _has_echo(survey: Survey) -> np.ndarray:
    """swir16 alone sees a like spot nearby. Each band sees an aircraft in another place."""
    around, ground, groups = survey.around, survey.ground, survey.body.groups
    own = np.fmax(unexplained(around.body, ground.ratio), survey.body.swir22)
    strong = ECHO_STRENGTH * groups.max(own)
    echoes = np.zeros(groups.count)
    for zone in (around.fringe, around.ring):
        owner = zone.groups.owner
        brighter = zone.pixels.swir16 - ground.swir16[owner]
        alone = np.minimum(-unexplained(zone, ground.ratio), brighter)
        echoes += zone.groups.sum(alone > strong[owner])
    return np.asarray(echoes > ECHO_SIZE * groups.sum(own > strong[groups.owner]))


def _borders_cloud(survey: Survey) -> np.ndarray:
    """It is no brighter than what it touches, like a cloud's edge that swir16 saw elsewhere."""
    fringe, body = survey.around.fringe, survey.around.body
    peak = body.groups.max(body.pixels.swir22)
    (bright_side,) = fringe.groups.quantiles(fringe.pixels.swir22, BRIGHT_SIDE)
    # Where the cloud reaches the file's ceiling too, nothing says which is the brighter.
    top = peak[fringe.groups.owner]
    level = (fringe.pixels.swir16 == top) & (fringe.pixels.swir22 == top)
    clipped = fringe.groups.sum(level | fringe.pixels.swir22_saturated) > 0
    return np.asarray((peak <= CLOUD_MARGIN * bright_side) & ~clipped)
