"""What any program needs of its machine. `jit` is not exported, since Numba is slow to import."""

from bo_tuner.system.console import log, progress_bar
from bo_tuner.system.files import HeldFolder, cache_folder, lock, write_durably
from bo_tuner.system.lifetime import Lifetime
from bo_tuner.system.output_relay import relayed_output
from bo_tuner.system.plugins import PLUGIN_PATTERN, load_plugin
from bo_tuner.system.source_hash import file_hash, library_version, module_hash
