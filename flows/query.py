"""The query flow."""

from prefect import task

from imgret.api.archive import Archive
from imgret.errors import SceneError
from imgret.io.remote import is_remote
from imgret.options.kinds import listed
from imgret.options.search import QueryOptions
from imgret.options.signatures import verb_on
from imgret.search.results import Results

from . import artifacts
from .declaring import imgret_flow
from .tasks import NETWORKED, retry_if_any, summary_of


@task(name="query", task_run_name="query: like {like}", **NETWORKED)
def query(archive: str, like: str, options: QueryOptions) -> Results:
    """Find the hits, and write the files that are asked for."""
    try:
        results = Archive(archive).query(**options.given())
    except SceneError:
        examples = map(str, (*listed(options.like), *listed(options.unlike)))
        retry_if_any(list(filter(is_remote, examples)))
        raise
    artifacts.top_hits(results)
    return results


@imgret_flow("imgret-query")
@verb_on(QueryOptions, plain=True)
def query_flow(archive: str, options: QueryOptions) -> Results:
    """Find the tiles, scenes, events or matches most like some examples.

    Args:
        archive: The archive's folder.

    Returns:
        What `imgret.Archive.query` returns.
    """
    return query(archive, summary_of(listed(options.like)), options)
