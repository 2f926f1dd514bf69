"""Writes docs/study-file.md from the schema: python docs/study_file_page.py > docs/study-file.md"""

import json
import typing
from collections.abc import Iterator
from typing import Any

from pydantic.fields import FieldInfo

from bo_tuner.config import limits
from bo_tuner.config.section import Section
from bo_tuner.config.study_file import StudyFile

INTRODUCTION = f"""\
# The study file

YAML 1.2, so `1e-3` is a number and `on` is text. Only `parameters` is required. Relative paths and modules start at
the file, and units are SI. `--set KEY=VALUE` changes any key, as in `--set robot.disturb.mass_scale=1.1`, and
`--set KEY=null` removes one. This page is generated from the schema by `python docs/study_file_page.py`.

| Limit | |
|---|---|
| File size | {limits.MAX_STUDY_FILE_BYTES // 1024} KiB |
| Values in the file, with aliases expanded | {limits.MAX_STUDY_FILE_VALUES:,} |
| Nesting | {limits.MAX_NESTING} levels |
| Parameters | {limits.MAX_PARAMETERS} |
| Trials | {limits.MAX_TRIALS:,} |
| A trial's length | {limits.MAX_TRIAL_SECONDS:,.0f} s |
| A note | {limits.MAX_NOTE_CHARACTERS:,} characters |
| Unknowns; PID loops | {limits.MAX_UNKNOWNS}; {limits.MAX_PID_LOOPS} |
| A dataset | {limits.MAX_DATASET_ROWS:,} rows, {limits.MAX_DATASET_BYTES // 1024**3} GiB |
"""


def reference_page() -> str:
    return "\n".join([INTRODUCTION, *_tables(StudyFile, "", set())])


def _tables(section: type[Section], path: str, described: set[type]) -> Iterator[str]:
    yield f"## {f'`{path}`' if path else 'Top level'}\n\n| Key | Default | Meaning |\n|---|---|---|"
    for name, field in section.model_fields.items():
        options = " or ".join(f"`{value}`" for value in _literals(field.annotation))
        meaning = " ".join((field.description or "").split())
        yield f"| `{name}` | {_default(field)} | {f'{options}. ' if options else ''}{meaning} |"
    yield ""
    for name, field in section.model_fields.items():
        for inner, suffix in _sections(field.annotation):
            if inner not in described:
                described.add(inner)
                yield from _tables(inner, f"{path}.{name}{suffix}".lstrip("."), described)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    plain = isinstance(field.default, bool | int | float | str)
    return f"`{json.dumps(field.default).strip(chr(34))}`" if plain else ""


def _literals(annotation: Any) -> list[str]:
    if typing.get_origin(annotation) is typing.Literal:
        return list(typing.get_args(annotation))
    return [value for inner in typing.get_args(annotation) for value in _literals(inner)]


def _sections(annotation: Any, suffix: str = "") -> Iterator[tuple[type[Section], str]]:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        yield annotation, suffix
    step = {dict: ".NAME", list: "[n]"}.get(typing.get_origin(annotation), "")
    for inner in typing.get_args(annotation):
        yield from _sections(inner, suffix + step)


if __name__ == "__main__":
    print(reference_page(), end="")
