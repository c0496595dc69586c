"""One module for each kind of product, with `claim` to find its files and `open_scene`."""
