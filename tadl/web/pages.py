"""HTML from the templates beside this file, with every value escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader


def fill(template: str, **values: Any) -> str:
    pages = Environment(loader=PackageLoader("tadl.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return pages.get_template(template).render(values)
