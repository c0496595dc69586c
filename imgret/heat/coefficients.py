"""The weights of the evidence, written by tools/fit_heat_confidence.py.

Fitted on 511 Sentinel-2 frames of seven volcanoes (labelled by Haas, Harder and Sator),
24 scenes of twelve cities (OSCD), and simulated heat, aircraft and cloud in them.
"""

INTERCEPT = -24.957
WEIGHTS = {
    "over_both": 1.934,
    "over_swir16": 1.974,
    "over_nir": 2.544,
    "extent": 0.507,
    "glowing": 0.029,
    "radiant": 0.703,
    "bareness": 8.130,
    "swir16_slope": -4.996,
    "nir_peak": -3.274,
    "grain": -3.571,
    "ground_brightness": -1.623,
}
