"""The query flow."""

from prefect import flow

import imgret
from imgret.flows.config import Query
from imgret.search.hits import Results


@flow(name="imgret-query", persist_result=False)
def query_flow(archive: str, config: Query) -> Results:
    results = imgret.Archive.open(archive).query(**config.given("output"))
    for path in config.output:
        imgret.export(results, path)
    return results
