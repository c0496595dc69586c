"""The evaluation flow. Its summary becomes a Prefect artifact."""

import re

from prefect import flow
from prefect.artifacts import create_markdown_artifact

import imgret
from imgret.evaluation.result import Evaluation
from imgret.flows.config import Evaluate
from imgret.report.summary import protocol_lines, tables


@flow(name="imgret-evaluate", persist_result=False)
def evaluate_flow(archive: str, config: Evaluate) -> Evaluation:
    evaluation = imgret.evaluate(archive, **config.given("fail_under"))
    create_markdown_artifact(_markdown(evaluation), "imgret-evaluation", f"mAP {evaluation.mean['map']:.3f}")
    return evaluation


def _markdown(evaluation: Evaluation) -> str:
    lines = [_plain(" ".join(protocol_lines(evaluation)))]
    for table in tables(evaluation, full=False):
        rows = [[*map(_plain, table.header)], ["---"] * len(table.header), *([*map(_plain, row)] for row in table.rows)]
        lines += ["", f"### {_plain(table.title)}", "", *(f"| {' | '.join(row)} |" for row in rows)]
    return "\n".join(lines)


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|!&#~])", r"\\\1", " ".join(text.split()))
