"""The bulletin flow."""

from prefect import task

from imgret.api.archive import Archive
from imgret.api.reporting import make_bulletin
from imgret.monitoring.bulletin import Bulletin
from imgret.options.bulletin import BulletinOptions
from imgret.options.signatures import verb_on

from . import artifacts
from .alert import send_to_block
from .declaring import imgret_flow
from .tasks import LOCAL


@task(name="bulletin", task_run_name="bulletin", **LOCAL)
def bulletin(archive: str, options: BulletinOptions) -> Bulletin:
    """Tell each place's state, and write and send the page."""
    with Archive(archive) as opened:
        result = make_bulletin(opened.snapshot(), options, send_to_block)
    artifacts.places(result)
    return result


@imgret_flow("imgret-bulletin")
@verb_on(BulletinOptions, plain=True)
def bulletin_flow(archive: str, options: BulletinOptions) -> Bulletin:
    """Tell the state and the trend of each place, and write or send that as a page.

    Args:
        archive: The archive's folder.

    Returns:
        What `imgret.Archive.bulletin` returns.
    """
    return bulletin(archive, options)
