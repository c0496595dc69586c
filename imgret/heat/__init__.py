"""Hot objects: finding them, judging them and measuring them. Arrays in, values out; no I/O."""
