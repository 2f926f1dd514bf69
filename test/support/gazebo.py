import pytest

from bo_tuner.core import InputError
from bo_tuner.robots.gazebo.plant import gazebo_python


def _is_absent():
    try:
        gazebo_python()
    except InputError:
        return True
    return False


needs_gazebo = pytest.mark.skipif(_is_absent(), reason="Gazebo Harmonic is not installed; `make gazebo` installs it")
