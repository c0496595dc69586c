"""The options of an evaluation."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from imgret.errors import InputError
from imgret.io.paths import PathLike
from imgret.options.declaration import Option, declared
from imgret.options.distance import DistanceOptions
from imgret.options.kinds import Choice, Count, File, FileOrText, Kind, Many, Number, listed
from imgret.options.outputs import Output, refuse_overwriting
from imgret.options.shared import FOLDERS, Paths

# Precision and recall are reported at these ranks, beside the user's own.
USUAL_CUTOFFS = (1, 5, 10, 20)
# All that a TREC run, which has no tiles, can be scored with.
_FOR_A_RUN = {
    *("run", "qrels", "k", "within", "compare", "ties", "unjudged"),
    *("report", "note", "output", "fail_under"),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoringOptions(DistanceOptions):
    """How to score, whatever is scored."""

    label: Annotated[str | None, Option(Kind(), "The label to find.", otherwise="each in turn")] = (
        None
    )
    level: Annotated[
        str | None,
        Option(
            Choice("tile", "scene", "object", "match"),
            "What is ranked.",
            otherwise="what is annotated",
        ),
    ] = None
    queries: Annotated[
        PathLike | None,
        Option(File(), "The examples to ask.", metavar="FILE.csv", otherwise="every relevant item"),
    ] = None
    unjudged: Annotated[
        str, Option(Choice("irrelevant", "skip"), "What becomes of items that nobody judged.")
    ] = "irrelevant"
    assessor: Annotated[
        str | None,
        Option(Kind(), "Use only this assessor.", metavar="NAME", otherwise="the majority"),
    ] = None
    hold_out: Annotated[
        str | None,
        Option(
            Kind(),
            "Leave out all that shares the query's site, date or other column.",
            metavar="COLUMN",
        ),
    ] = None
    hold_out_days: Annotated[
        float | None, Option(Number(0), "Leave out all within this many days of the query.")
    ] = None
    hold_out_km: Annotated[
        float | None, Option(Number(0), "Leave out all within this distance of the query.")
    ] = None
    k: Annotated[
        int, Option(Count(1, 1e9), "The cut-off for precision, recall and the confusion matrix.")
    ] = 10
    within: Annotated[
        float | None, Option(Number(), "Also score this distance threshold.", metavar="T")
    ] = None
    dev: Annotated[
        float | None,
        Option(
            Number(0.01, 0.99),
            "Choose a threshold on this share of the groups, and score it on the rest.",
            metavar="SHARE",
        ),
    ] = None
    # Each round refits every query to all that it has judged, so both are bounded.
    feedback: Annotated[
        int | None, Option(Count(1, 200), "Simulate judging this many hits and searching again.")
    ] = None
    rounds: Annotated[int, Option(Count(1, 20), "Rounds of --feedback.")] = 1
    compare: Annotated[
        Paths,
        Option(
            Many(FileOrText()),
            "Another archive, a TREC run, or settings such as metric=cosine or heat=0.",
            metavar="RIVAL",
        ),
    ] = ()
    ties: Annotated[
        str,
        Option(Choice("trec", "worst"), "For --run: as trec_eval breaks them, or against the run."),
    ] = "trec"

    def check(self) -> None:
        super().check()
        if self.level == "match" and self.needs_tiles:
            raise InputError(
                "--feedback, --metric and --weight need tiles. Drop them, or use --level object."
            )

    @property
    def needs_tiles(self) -> bool:
        return bool(self.feedback or self.metric != "euclidean" or self.weight)

    @property
    def cutoffs(self) -> tuple[int, ...]:
        """The user's own comes last."""
        return (*(k for k in USUAL_CUTOFFS if k != self.k), self.k)

    @property
    def rivals(self) -> list[str]:
        return [str(name) for name in listed(self.compare)]


@dataclass(frozen=True, eq=False)
class EvaluateOptions(ScoringOptions):
    archive: Annotated[PathLike | None, Option(File(), "The archive to score.", metavar="DIR")] = (
        None
    )
    annotations: Annotated[
        PathLike | None,
        Option(
            File(FOLDERS),
            f"CSV, GeoJSON, GeoPackage, Shapefile, masks or qrels; or the word {FOLDERS}.",
        ),
    ] = None
    _: KW_ONLY
    run: Annotated[
        PathLike | None, Option(File(), "Score this TREC run instead of an archive.")
    ] = None
    qrels: Annotated[PathLike | None, Option(File(), "The TREC judgements for --run.")] = None
    report: Annotated[
        PathLike | None,
        Option(File(), "Write a report with curves and pictures.", metavar="FILE.html"),
    ] = None
    note: Annotated[str, Option(Kind(), "A remark for the top of the report.")] = ""
    output: Annotated[
        Paths,
        Option(
            Many(Output(".json", ".csv")),
            "Write everything (.json) or each query (.csv).",
            short="-o",
        ),
    ] = ()
    write_run: Annotated[PathLike | None, Option(File(), "Write the rankings as a TREC run.")] = (
        None
    )
    write_qrels: Annotated[
        PathLike | None, Option(File(), "Write the judgements as TREC qrels.")
    ] = None
    fail_under: Annotated[
        float | None, Option(Number(0, 1), "Fail if mAP is below this.", metavar="MAP")
    ] = None

    def check(self) -> None:
        super().check()
        of_archive = [self.archive, self.annotations]
        of_run = [self.run, self.qrels]
        if not ((all(of_archive) and not any(of_run)) or (all(of_run) and not any(of_archive))):
            raise InputError(
                "Give --archive with --annotations, or --run with --qrels. "
                "To set a run beside an archive, use --compare."
            )
        if self.run:
            self._check_run()
        refuse_overwriting(self.written, [self.annotations, *of_run, self.queries, *self.rivals])

    def _check_run(self) -> None:
        misplaced = self.given().keys() - _FOR_A_RUN
        for field in declared(type(self)):
            if field.name in misplaced:
                raise InputError(
                    f"{field.flag} needs an archive, and does not apply to --run. Drop it."
                )

    @property
    def written(self) -> list[PathLike]:
        """Every file that the evaluation writes."""
        others = (self.write_run, self.write_qrels, self.report)
        return [*listed(self.output), *(path for path in others if path)]
