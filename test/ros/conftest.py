import pytest


@pytest.fixture
def lab(tmp_path):
    from support.ros import open_lab

    with open_lab(tmp_path) as opened:
        yield opened
