"""Filling in the HTML templates. Whatever is put in them stays text."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def render_page(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("imgret.report", "."), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template(template).render(**values)
