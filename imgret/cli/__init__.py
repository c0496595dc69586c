"""The commands. They call the Python interface and print; heavy imports wait until one runs."""
