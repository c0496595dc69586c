"""Find the satellite tiles most like an example. docs/python.md describes this interface."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from imgret.api.archive import Archive
    from imgret.api.evaluating import evaluate
    from imgret.api.exporting import export
    from imgret.api.ingesting import dry_run, ingest
    from imgret.errors import ImgretError
    from imgret.options.examples import Example
    from imgret.report.evaluation import write_report
    from imgret.search.hits import Hit
    from imgret.search.results import Results

__all__ = [
    "Archive",
    "Example",
    "Hit",
    "ImgretError",
    "Results",
    "dry_run",
    "evaluate",
    "export",
    "ingest",
    "write_report",
]

# Each is loaded on first use, so that a query does not pay for the imports of an ingest.
_HOMES = {
    "Archive": "api.archive",
    "Example": "options.examples",
    "Hit": "search.hits",
    "ImgretError": "errors",
    "Results": "search.results",
    "dry_run": "api.ingesting",
    "evaluate": "api.evaluating",
    "export": "api.exporting",
    "ingest": "api.ingesting",
    "write_report": "report.evaluation",
}

if not TYPE_CHECKING:  # or a type checker would let any misspelt name pass

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'imgret' has no attribute {name!r}")
        return getattr(importlib.import_module(f"imgret.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
