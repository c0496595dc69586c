"""Alerts through Prefect's notification blocks."""

from typing import Any

from prefect.blocks.core import Block

from imgret.errors import ServerError


def send_to_block(name: str, alert: dict[str, Any]) -> None:
    place = f" at {alert['lon']}, {alert['lat']}" if alert["lon"] is not None else ""
    body = (
        f"{alert['scene']} ({alert['date'] or 'no date'}) matches{place}: distance {alert['distance']:.2f}, "
        f"{alert['hot_pixels']} hot pixels. Tile {alert['tile']}, alert {alert['id']}."
    )
    try:
        block: Any = Block.load(name)
        with block.raise_on_failure():
            block.notify(body, subject=f"imgret: {alert['watch']}")
    except Exception as error:  # each kind of block has errors of its own
        raise ServerError(
            f"{type(error).__name__}; the block must be saved on the server at PREFECT_API_URL"
        ) from error
