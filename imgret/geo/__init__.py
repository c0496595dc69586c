"""Areas, grids, tiling and resampling. Nothing here reads or writes."""
