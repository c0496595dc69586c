"""What a run did. Prefect's own database is never read for this."""

from dataclasses import asdict, dataclass, field
from typing import Any

from imgret.errors import ImgretError
from imgret.evaluation.result import Evaluation
from imgret.ingestion.run import IngestResult
from imgret.search.results import Results


@dataclass
class Outcome:
    """What each step of a run returned, and the files that it wrote."""

    ingest: IngestResult | None = None
    queries: list[Results] = field(default_factory=list)
    evaluation: Evaluation | None = None
    written: list[str] = field(default_factory=list)

    @property
    def missed_gate(self) -> str | None:
        """A message, if the evaluation scored below its `fail_under`."""
        return self.evaluation.missed_gate if self.evaluation else None

    @property
    def status(self) -> int:
        """The exit status of `imgret run`."""
        return max(self.ingest.status if self.ingest else 0, 1 if self.missed_gate else 0)

    def raise_if_failed(self) -> None:
        """Make this a Failed run if no source could be read, or the gate was missed."""
        ingest = self.ingest
        if ingest and ingest.failed and ingest.status == 2:
            raise RunFailedError(f"Every source failed ({ingest.found:,} in all).", self)
        if self.missed_gate:
            raise RunFailedError(self.missed_gate, self)

    def to_dict(self) -> dict[str, Any]:
        """What `imgret run --json` prints."""
        return {
            "ingest": self.ingest and asdict(self.ingest),
            "queries": [results.to_dict() for results in self.queries],
            "evaluation": self.evaluation and self.evaluation.to_dict(),
            "written": self.written,
        }

    def lines(self) -> list[str]:
        """For a log."""
        lines = []
        if ingest := self.ingest:
            lines.append(
                f"{ingest.scenes} new scenes, {ingest.tiles} tiles, {ingest.alerts} alerts, "
                f"{len(ingest.failed)} failed."
            )
            lines += [f"Failed: {one.source!r}: {one.reason}." for one in ingest.failed]
            lines += ingest.undelivered
        if self.evaluation:
            lines.append(self.missed_gate or f"mAP is {self.evaluation.mean['map']:.3f}.")
        return lines


class RunFailedError(ImgretError):
    """A flow ran to its end, and failed. `outcome` holds what it did."""

    def __init__(self, message: str, outcome: Outcome | None = None) -> None:
        super().__init__(message)
        self.outcome = outcome or Outcome()
