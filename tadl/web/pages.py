"""HTML from the templates beside this file, with every value escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader

from tadl.messages import p_figure, p_phrase


def fill(template: str, **values: Any) -> str:
    return _pages().get_template(template).render(values)


def fill_part(template: str, macro: str, value: Any) -> str:
    """Half of a cut emoji, which UTF-8 cannot hold, becomes a question mark."""
    return getattr(_pages().get_template(template).module, macro)(value).encode(errors="replace").decode()


@cache
def _pages() -> Environment:
    pages = Environment(loader=PackageLoader("tadl.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
    pages.filters |= {"p_figure": p_figure, "p_phrase": p_phrase, "percent": percent, "score": score}
    pages.filters |= {"thousands": "{:,}".format, "place": "{:.2%}".format}
    return pages


def score(value: float) -> str:
    return f"{value:.2f}" if value == 0 or 0.1 <= abs(value) < 1000 else f"{value:.3g}"


def percent(share: float) -> str:
    return f"{share:.1%}" if share else "0%"
