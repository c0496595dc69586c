"""Showing imgret's log, which is otherwise left to the program that uses it."""

import logging


def log_to_standard_error(name: str) -> None:
    """Show one logger's messages, and those of the loggers below it, each with its time."""
    logger = logging.getLogger(name)
    if logger.handlers:
        return
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False  # or Prefect, which listens at the root, would show them again
