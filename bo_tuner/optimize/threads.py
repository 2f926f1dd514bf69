"""One thread for our small matrices: it is faster, it repeats exactly, and it leaves a core to the controller."""

import functools
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController


@functools.cache
def _pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 - its BLAS must be loaded before the pools are listed

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    """Also on the CPU and with autograd, whatever the host program set. Its settings are back afterwards."""
    with ExitStack() as restore:
        restore.enter_context(_pools().limit(limits=1))
        torch = sys.modules.get("torch")
        # Another thread may be halfway through importing it.
        if torch is not None and hasattr(torch, "get_num_threads"):
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
            restore.enter_context(torch.inference_mode(False))
            if torch.get_default_device().type != "cpu":  # this context slows every operation
                restore.enter_context(torch.device("cpu"))
        yield
