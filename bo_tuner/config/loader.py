"""From a study file and `--set` options to a checked `StudyConfig`."""

import copy
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bo_tuner.config.limits import MAX_STUDY_FILE_BYTES
from bo_tuner.config.section import error_cause, error_path
from bo_tuner.config.study_file import Source, StudyConfig, StudyFile
from bo_tuner.config.yaml_document import Document, KeyPath, dotted, read_yaml, set_key
from bo_tuner.core import InputError, suggest

MOST_ERRORS_SHOWN = 10
NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()  # comes with text that is copied from a web page


def shipped_studies() -> dict[str, Path]:
    folder = Path(str(files("bo_tuner") / "studies")).resolve()
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_config(study: str | Path | Mapping[str, Any], overrides: Sequence[str] = ()) -> StudyConfig:
    """Read a file, a shipped study's name or a mapping, then apply each `KEY=VALUE`."""
    if isinstance(study, Mapping):
        return _validated(Document(copy.deepcopy(dict(study))), Source(folder=Path.cwd()), overrides)
    path = Path(study).expanduser()
    if not path.is_file():
        shipped = shipped_studies()
        if str(study) not in shipped:
            raise InputError(f"{study}: no such file or shipped study. {suggest(str(study), shipped)}")
        path = shipped[str(study)]
    if path.stat().st_size > MAX_STUDY_FILE_BYTES:
        raise InputError(f"{study}: larger than the limit of {MAX_STUDY_FILE_BYTES // 1024} KiB")
    content = path.read_bytes().replace(NO_BREAK_SPACE, b" ")
    text = content.decode("utf-8-sig", errors="replace")
    source = Source(label=str(study), folder=path.resolve().parent, text=text)
    return _validated(read_yaml(content, source.label), source, overrides)


def override_config(config: StudyConfig, overrides: Sequence[str]) -> StudyConfig:
    """A stored study with each `KEY=VALUE` applied."""
    data = config.model_dump(mode="json", exclude={"source"}, exclude_none=True)
    return _validated(Document(data), config.source, overrides)


def _validated(document: Document, source: Source, overrides: Sequence[str]) -> StudyConfig:
    if not isinstance(document.data, dict):
        raise InputError(f"{source.label}: a study file holds keys such as `parameters:`, and this has none")
    overridden = {_apply(document.data, override): override for override in overrides}
    if isinstance(simulation := document.data.get("simulation"), dict):
        _follow_overrides(simulation, [path[1:] for path in overridden if path[0] == "simulation"])
    try:
        study_file = StudyFile.model_validate(document.data)
    except ValidationError as error:
        problems = [_describe(detail, document, source, overridden) for detail in error.errors()]
        raise InputError("\n".join(problems[:MOST_ERRORS_SHOWN])) from None
    for path in document.blanks:
        if path not in overridden and not _holds_entries(study_file, path):
            raise InputError(f"{source.label}:{document.lines[path]}: {dotted(path)}: give a value, or remove the key")
    return StudyConfig(**{name: getattr(study_file, name) for name in StudyFile.model_fields}, source=source)


def _holds_entries(study_file: StudyFile, path: KeyPath) -> bool:
    """A section or a list may be blank, with its lines commented out. A forgotten limit must not become none."""
    found: Any = study_file.model_dump()
    with suppress(LookupError, TypeError):
        for part in path:
            found = found[part]
    return len(path) == 1 or isinstance(found, dict | list)


def _apply(data: dict[str, Any], override: str) -> KeyPath:
    key, equals, text = override.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {override}: write KEY=VALUE, such as optimizer.trials=30")
    return set_key(data, key, read_yaml(text, f"--set {key}").data)


def _follow_overrides(simulation: dict[str, Any], changed: list[KeyPath]) -> None:
    """`fidelity` is meant for `auto` too, and null removes an unknown, where in a file it asks for the usual range."""
    if ("fidelity",) in changed and ("fitted_fidelity",) not in changed:
        simulation.pop("fitted_fidelity", None)
    if isinstance(unknowns := simulation.get("unknowns"), dict):
        kept = (name for name, entry in unknowns.items() if entry is not None or ("unknowns", name) not in changed)
        simulation["unknowns"] = {name: unknowns[name] for name in kept}


def _describe(detail: ErrorDetails, document: Document, source: Source, overridden: dict[KeyPath, str]) -> str:
    path, cause = error_path(detail), error_cause(detail)
    if path[0:1] == ("parameters",) and path[2:] == ("value",) and path not in document.lines:
        path = path[:2]  # the user wrote the short form
    for changed, override in overridden.items():
        if path[: len(changed)] == changed or (detail["type"] == "key" and changed[: len(path)] == path):
            return f"{source.label} with --set {override}: {dotted(path)}: {cause}"
    return f"{source.label}{document.line_of(path)}: {dotted(path)}: {cause}"
