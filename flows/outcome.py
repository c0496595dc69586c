"""What a run of the pipeline did. Prefect's own database is never read for this."""

from dataclasses import asdict, dataclass, field
from typing import Any

from imgret.evaluation.result import Evaluation
from imgret.ingestion.run import IngestResult
from imgret.search.hits import Results


@dataclass
class Outcome:
    ingest: IngestResult | None = None
    queries: list[Results] = field(default_factory=list)
    evaluation: Evaluation | None = None
    written: list[str] = field(default_factory=list)
    missed_gate: str | None = None

    @property
    def status(self) -> int:
        return max(self.ingest.status if self.ingest else 0, int(bool(self.missed_gate)))

    def to_dict(self) -> dict[str, Any]:
        return {
            "ingest": self.ingest and asdict(self.ingest),
            "queries": [results.to_dict() for results in self.queries],
            "evaluation": self.evaluation and self.evaluation.to_dict(),
            "written": self.written,
        }

    def lines(self) -> list[str]:
        """For a log."""
        lines = []
        if result := self.ingest:
            lines.append(
                f"{result.scenes} new scenes, {result.tiles} tiles, "
                f"{result.alerts} alerts, {len(result.failed)} failed."
            )
            lines += [
                f"Failed: {failure.source!r}: {failure.reason}." for failure in result.failed
            ] + result.undelivered
        if self.evaluation:
            lines.append(self.missed_gate or f"mAP is {self.evaluation.mean['map']:.3f}.")
        return lines
