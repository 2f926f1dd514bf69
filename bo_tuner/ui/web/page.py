"""One self-contained HTML page from a template. Whatever a user wrote is escaped."""

import base64
import hashlib
import json
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bo_tuner.study.trial_table import short

SHARED_SCRIPTS = ("ui/web/dom.js", "ui/web/figure.js")


def source(path: str) -> str:
    return (files("bo_tuner") / path).read_text(encoding="utf-8")


def render(template: str, scripts: Sequence[str], libraries: Sequence[str] = (), **context: Any) -> str:
    """Paths start at the package. The page's policy lets no script run but `libraries`, which are code, and these."""
    code = [*libraries, '"use strict";\n' + "\n".join(map(source, [*SHARED_SCRIPTS, *scripts]))]
    digests = (base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in code)
    environment = Environment(
        loader=PackageLoader("bo_tuner", "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["short"] = short
    environment.policies["json.dumps_function"] = _compact
    return environment.get_template(template).render(
        scripts=map(Markup, code), script_policy=" ".join(f"'sha256-{digest}'" for digest in digests), **context
    )


def _compact(content: Any, **_: Any) -> str:
    return json.dumps(content, separators=(",", ":"), allow_nan=False)
