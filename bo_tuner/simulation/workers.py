"""Processes to run tasks on: every core of this machine, or a Dask cluster."""

import itertools
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

import joblib
from joblib.externals.loky import ProcessPoolExecutor

from bo_tuner.core import BoTunerError, InputError
from bo_tuner.system import log

Result = TypeVar("Result")

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
TASKS_PER_WORKER = 2  # one running and one waiting
CONNECT_SECONDS = 10.0


class Workers(AbstractContextManager["Workers"]):
    """Started by the first task. Local ones are fresh processes, so they import today's version of a user's code."""

    def __init__(self, scheduler: str | None = None, jobs: int | None = None) -> None:
        self._scheduler = scheduler
        self._jobs = jobs or joblib.cpu_count()
        self._processes = 0
        self._client: Any = None
        self._executor: Executor | None = None

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """It ends what is running. A later task starts the workers again."""
        if self._client:
            self._client.close()
        else:
            self._end_processes()
        self._client, self._executor, self._processes = None, None, 0

    @property
    def count(self) -> int:
        """How many tasks run at once."""
        if self._scheduler is None:
            return self._jobs
        self._start(self._jobs)
        return max(int(sum(self._client.nthreads().values())), 1)

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        with _dead_workers_explained():
            return self._start(processes=1).submit(function, *arguments).result()

    def map(self, function: Callable[..., Result], tasks: Iterator[tuple[Any, ...]]) -> Iterator[Result]:
        """Results as they come. Tasks are drawn only as workers need them, so memory stays constant."""
        executor = self._start(self._jobs)
        running: set[Future[Result]] = set()
        with _dead_workers_explained():
            while True:
                room = max(TASKS_PER_WORKER * self.count - len(running), 0)
                running |= {executor.submit(function, *task) for task in itertools.islice(tasks, room)}
                if not running:
                    return
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                for future in sorted(finished, key=lambda each: each.exception() is not None):
                    yield future.result()

    def _start(self, processes: int) -> Executor:
        if self._scheduler and self._executor is None:
            self._client = _connect(self._scheduler)
            self._executor = self._client.get_executor(pure=False)
        elif not self._scheduler and self._processes < processes:
            self._end_processes()
            # Between tasks, loky renews a worker that has grown, as one does that imports torch. Nothing is lost.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
            self._executor = ProcessPoolExecutor(
                processes, initializer=_serve_parent, initargs=(os.getpid(),), env=ONE_THREAD
            )
            self._processes = processes
        assert self._executor
        return self._executor

    def _end_processes(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)  # type: ignore[call-arg]


def _serve_parent(parent: int) -> None:
    os.dup2(2, 1)  # standard output is for results, whatever a simulator prints
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'bo_tuner[dask]'") from None
    log.info("Connecting to the Dask scheduler at %s, for up to %g s", address, CONNECT_SECONDS)
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: cannot connect: {error}") from None
    if not client.nthreads():
        log.info("The scheduler has no workers; waiting until one joins")
    return client


@contextmanager
def _dead_workers_explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not isinstance(error, BrokenExecutor) and type(error).__name__ != "KilledWorker":  # Dask is optional
            raise
        raise BoTunerError(
            "a worker process died: the simulator crashed, or memory ran out. "
            "What was finished is kept, and the same command resumes"
        ) from error
