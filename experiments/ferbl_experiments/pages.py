"""HTML pages from the templates in this package. Whatever goes into one is escaped."""

import functools
from typing import Any

import jinja2


def render(template: str, /, **context: Any) -> str:
    """Return the file `templates/<template>` filled in. A name that `context` lacks is an error."""
    return _environment().get_template(template).render(context)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ferbl_experiments"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
