"""Every `sh` and `python` example of the manual runs, each page in an empty folder.

`console` blocks need the internet or never end. Their options are checked against the commands.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
from builders import ROOT, SAMPLE

from imgret.cli.main import main
from imgret.options.config import load_config

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture
def workplace(tmp_path):
    shutil.copytree(SAMPLE, tmp_path / "sample_tiles")
    shutil.copytree(
        ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("output")
    )
    return {
        "cwd": tmp_path,
        "env": os.environ
        | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"},
        "capture_output": True,
        "text": True,
    }


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "sh") or blocks(page, "python")],
    ids=lambda page: page.name,
)
def test_examples_run(page, workplace, network):
    for program in (
        ["bash", "-ec", "\n".join(blocks(page, "sh"))],
        [sys.executable, "-c", "\n".join(blocks(page, "python"))],
    ):
        done = subprocess.run(program, **workplace)
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr


@pytest.mark.parametrize("page", [*PAGES, ROOT / "ARCHITECTURE.md"], ids=lambda page: page.name)
def test_links_options_and_configs_exist(page, tmp_path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in [
            title.lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        ]
    for line in "".join(blocks(page, "console")).replace("\\\n", "").splitlines():
        if line.startswith("imgret "):
            _, name, *arguments = shlex.split(line, comments=True)
            assert isinstance(
                main.get_command(None, name).make_context(name, arguments), click.Context
            )
    for text in blocks(page, "toml"):
        (tmp_path / "c.toml").write_text(text)
        assert load_config(tmp_path / "c.toml").ingest
