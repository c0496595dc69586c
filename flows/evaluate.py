"""The evaluation flow."""

from prefect import task

import imgret
from imgret.evaluation.result import Evaluation
from imgret.options.evaluate import EvaluateOptions
from imgret.options.signatures import verb

from . import artifacts
from .declaring import imgret_flow
from .outcome import Outcome
from .tasks import LOCAL, summary_of


@task(name="evaluate", task_run_name="evaluate: against {annotations}", **LOCAL)
def evaluate(annotations: str, options: EvaluateOptions) -> Evaluation:
    """Score every query, and write the files that are asked for."""
    evaluation = imgret.evaluate(**options.given())
    artifacts.scores(evaluation)
    return evaluation


@imgret_flow("imgret-evaluate")
@verb(EvaluateOptions, plain=True)
def evaluate_flow(options: EvaluateOptions) -> Evaluation:
    """Score an archive against annotations, or a TREC run against qrels.

    The run fails, with a `RunFailedError`, if mAP is below `fail_under`.

    Returns:
        What `imgret.evaluate` returns.
    """
    evaluation = evaluate(summary_of([options.annotations or options.qrels]), options)
    Outcome(evaluation=evaluation).raise_if_failed()
    return evaluation
