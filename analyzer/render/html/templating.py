"""Fill the templates of the report and the cards. All that is not marked as markup is text."""

from datetime import datetime
from functools import cache

import jinja2
from markupsafe import Markup

from analyzer import wording
from analyzer.render import errors, excerpts, phrases, quoting


def fill(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("analyzer.render.html"),
        autoescape=True,
        finalize=_printable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        errors=errors, excerpts=excerpts, phrases=phrases, quoting=quoting, wording=wording
    )
    environment.tests["https"] = lambda url: url.startswith("https://")
    return environment


def _printable(value: object) -> object:
    """Replace control and direction characters, which HTML escaping leaves in."""
    if isinstance(value, datetime):
        return phrases.moment(value)
    if isinstance(value, str) and not isinstance(value, Markup):
        return "\n".join(map(quoting.safe, value.split("\n")))
    return "" if value is None else value
