"""One module for each kind of product. Each has `claim`, which finds its files, and `open_scene`."""
