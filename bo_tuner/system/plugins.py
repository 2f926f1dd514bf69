"""Users' own code, named as `module:object`."""

import importlib
import sys
from pathlib import Path
from typing import Any

from bo_tuner.core import InputError, suggest

PLUGIN_PATTERN = r"^[A-Za-z_][\w.]*:[A-Za-z_]\w*$"


def load_plugin(reference: str, folder: Path, key: str) -> Any:
    """The object that `reference` names, looked for in `folder` first. `key` says where it was named."""
    module_name, _, object_name = reference.partition(":")
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise InputError(
            f"{key}: cannot import '{module_name}' from {folder}: {type(error).__name__}: {error}"
        ) from error
    beside_study = folder / f"{module_name}.py"
    if beside_study.exists() and Path(module.__file__ or "").resolve() != beside_study.resolve():
        raise InputError(
            f"{key}: the name '{module_name}' is taken by {module.__file__ or 'a built-in module'}; "
            f"rename {beside_study}"
        )
    if not hasattr(module, object_name):
        public = [name for name in vars(module) if not name.startswith("_")]
        raise InputError(f"{key}: {module_name} has no '{object_name}'. {suggest(object_name, public)}")
    return getattr(module, object_name)
