"""What any program needs of its machine. `jit` is not exported, since Numba is slow to import."""

from bo_tuner.system.console import log, progress_bar
from bo_tuner.system.files import HeldFolder, cache_folder, lock, write_durably
from bo_tuner.system.plugins import PLUGIN_PATTERN, load_plugin

__all__ = [
    "PLUGIN_PATTERN",
    "HeldFolder",
    "cache_folder",
    "load_plugin",
    "lock",
    "log",
    "progress_bar",
    "write_durably",
]
