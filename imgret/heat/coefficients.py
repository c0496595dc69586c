"""The weights of the evidence, written by tools/fit_heat_confidence.py.

Fitted on 511 Sentinel-2 frames of seven volcanoes (labelled by Haas, Harder and Sator),
24 scenes of twelve cities (OSCD), and simulated heat, aircraft and cloud in them.
"""

INTERCEPT = -25.165
WEIGHTS = {
    "over_both": 1.925,
    "over_swir16": 1.914,
    "over_nir": 3.397,
    "extent": 0.610,
    "glowing": 0.053,
    "bareness": 7.299,
    "swir16_slope": -5.125,
    "nir_peak": -3.390,
    "grain": -3.517,
    "ground_brightness": -1.677,
}
