"""The packages that only benchmarks need."""

import importlib
from typing import Any

from bo_tuner.core import BoTunerError


def library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise BoTunerError(f"this benchmark needs {name.partition('.')[0]}: pip install 'bo_tuner[bench]'") from None
