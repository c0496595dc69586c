"""What a run did. Prefect's own database is never read for this."""

from dataclasses import asdict, dataclass, field
from typing import Any

from imgret.errors import ImgretError
from imgret.evaluation.result import Evaluation
from imgret.ingestion.run import IngestResult
from imgret.monitoring.bulletin import Bulletin
from imgret.search.mapping import Map
from imgret.search.results import Results


@dataclass
class Outcome:
    """What each step of a run returned, the files that it wrote, and why any step failed."""

    ingest: IngestResult | None = None
    queries: list[Results] = field(default_factory=list)
    maps: list[Map] = field(default_factory=list)
    evaluation: Evaluation | None = None
    bulletin: Bulletin | None = None
    written: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def missed_gate(self) -> str | None:
        """A message, if the evaluation scored below its `fail_under`."""
        return self.evaluation.missed_gate if self.evaluation else None

    @property
    def status(self) -> int:
        """The exit status of `imgret run`."""
        done = (self.ingest, self.queries, self.maps, self.evaluation, self.bulletin)
        if self.problems and not any(done):
            return 2
        return max(
            self.ingest.status if self.ingest else 0, bool(self.missed_gate or self.problems)
        )

    @property
    def failure(self) -> str | None:
        """Why this is a Failed run: every source or some step failed, or the gate was missed."""
        ingest = self.ingest
        if ingest and ingest.failed and ingest.status == 2:
            return f"Every source failed ({ingest.found:,} in all)."
        return " ".join(self.problems) or self.missed_gate

    def raise_if_failed(self) -> None:
        if self.failure:
            raise RunFailedError(self.failure, self)

    def to_dict(self) -> dict[str, Any]:
        """What `imgret run --json` prints."""
        return {
            "ingest": self.ingest and asdict(self.ingest),
            "queries": [results.to_dict() for results in self.queries],
            "maps": [result.to_dict() for result in self.maps],
            "evaluation": self.evaluation and self.evaluation.to_dict(),
            "bulletin": self.bulletin and self.bulletin.to_dict(),
            "written": self.written,
            "problems": self.problems,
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
        if self.bulletin:
            lines.append(f"{self.bulletin.title}. {self.bulletin.summary()}")
        return lines + self.problems


class RunFailedError(ImgretError):
    """A flow ran to its end, and failed. `outcome` holds what it did."""

    def __init__(self, message: str, outcome: Outcome | None = None) -> None:
        super().__init__(message)
        self.outcome = outcome or Outcome()
