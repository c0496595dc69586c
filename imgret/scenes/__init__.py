"""Find and open products: band roles, calibration, masks. The only place that opens rasters."""
