"""The errors that users see."""

import difflib
import sys
from collections.abc import Iterable


class BoTunerError(Exception):
    """A failure with a message for the user. Commands print it and exit 1."""


class InputError(BoTunerError, ValueError):
    """A file, option or value is wrong, and the user can mend it. Commands exit 2."""


class RigError(BoTunerError):
    """A fault of the rig. It says nothing of the parameters, so the trial is void."""


def suggest(wrong: str, valid: Iterable[str]) -> str:
    """The sentence that follows a misspelt name: the nearest valid one, or else all of them."""
    by_lower_case = {name.lower(): name for name in valid}
    nearest = difflib.get_close_matches(wrong.lower(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    return f"Valid: {', '.join(by_lower_case.values()) or 'none'}."


def explain(error: BoTunerError | OSError | ModuleNotFoundError) -> tuple[str, int]:
    """The message, and the exit code. A path that cannot be used is bad input too. A full disk is not."""
    if isinstance(error, ModuleNotFoundError):
        remedy = (
            "colcon's scripts use the interpreter that built them, so build with your venv's: python3 -m colcon build"
        )
        return f"{sys.executable} cannot import {error.name}. Install bo_tuner's dependencies for it. {remedy}", 2
    bad_path = FileNotFoundError | FileExistsError | IsADirectoryError | NotADirectoryError | PermissionError
    return str(error), 2 if isinstance(error, InputError | bad_path) else 1
