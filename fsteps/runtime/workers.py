"""Threads, joblib backends and progress bars behind one object."""

import os
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, TypeVar

from fsteps.runtime.arrays import column_spans, spans

Item = TypeVar("Item")
Result = TypeVar("Result")
_POOL = "fsteps-pool"

Progress = bool | Callable[[str, int, int], None] | None
"""None shows a bar for lasting work in a terminal or notebook. A function gets (label, done, total)."""


@dataclass(frozen=True)
class Workers:
    """How much of the machine a job may use, and how it reports progress.

    Callers cut work up without regard to `n_jobs`, and results come back in order, so the
    number of workers never changes a result.
    """

    n_jobs: int = 1
    progress: Progress = False
    label: str = ""

    @property
    def threads(self) -> int:
        if threading.current_thread().name.startswith(_POOL):
            return 1  # Waiting for its own pool, it could wait for ever.
        return self.n_jobs if self.n_jobs > 0 else max(_cpu_count() + 1 + self.n_jobs, 1)

    def quiet(self) -> "Workers":
        return Workers(self.n_jobs)

    def track(self, items: Iterable[Item], total: int) -> Iterator[Item]:
        """Report progress through `items`."""
        if callable(self.progress):
            for done, item in enumerate(items, 1):
                self.progress(self.label, done, total)
                yield item
        elif self.progress or (self.progress is None and _someone_is_watching()):
            from tqdm import tqdm

            yield from tqdm(items, self.label, total, leave=False, delay=0 if self.progress else 1)
        else:
            yield from items

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Run short jobs on shared arrays in threads. joblib would add 10 ms to each call."""
        threads = self.threads if len(items) > 1 else 1
        results = _in_threads(function, items, threads) if threads > 1 else map(function, items)
        return self.track(results, len(items))

    def share_out(
        self, function: Callable[[slice], Result], count: int, least: float = 1
    ) -> list[Result]:
        """Give each thread one slice of range(count), of at least `least`: the cheapest way to use them.

        Since the slices depend on the number of threads, `function` must treat items independently.
        """
        threads = min(self.threads, int(count / least), count) if count >= 2 * least else 1
        own, *others = spans(count, -(-count // max(threads, 1))) or [slice(0, 0)]
        futures = [
            _standing_pool(os.getpid(), self.threads).submit(function, span) for span in others
        ]
        results = [function(own)]
        for span, future in zip(others, futures, strict=True):  # The pool may be busy.
            results.append(function(span) if future.cancel() else future.result())
        return results

    def over_columns(
        self, function: Callable[[slice], Result], n_rows: int, n_columns: int
    ) -> list[Result]:
        """Run `function` on slices of columns that fit the processor's cache."""
        if len(blocks := column_spans(n_rows, n_columns)) < 2:
            return list(map(function, blocks))
        shares = self.share_out(lambda span: list(map(function, blocks[span])), len(blocks), 2)
        return [result for share in shares for result in share]

    def distribute(
        self,
        function: Callable[[Any, int], Result],
        shared: Any,
        count: int,
        prefer: str = "threads",
    ) -> list[Result]:
        """Run `function(shared, i)` for each i below `count` on joblib's active backend."""
        import joblib

        backend, _ = joblib.parallel.get_active_backend()
        if client := getattr(backend, "client", None):
            function, shared = partial(_with_fetched, function), on_cluster(client, shared)
        if sklearn := sys.modules.get("sklearn"):  # Its settings are kept by thread.
            function = partial(_with_sklearn_config, sklearn.get_config(), function)
        run = joblib.Parallel(self.n_jobs, prefer=prefer, return_as="generator")
        with one_blas_thread():
            results = run(joblib.delayed(function)(shared, index) for index in range(count))
            return list(self.track(results, count))


ONE_THREAD = Workers()


def shares_the_interpreter() -> bool:
    """Whether `distribute` would use threads, as it does unless the user has chosen a backend."""
    import joblib

    return bool(
        getattr(joblib.parallel.get_active_backend(prefer="threads")[0], "uses_threads", False)
    )


def interruptibly(function: Callable[..., Result], *arguments: Any, **named: Any) -> Result:
    """Make one long call into compiled code, which Ctrl-C cannot stop, in a thread that can be left behind.

    It is not for a user's model, which expects the settings of the user's own thread.
    """
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(function(*arguments, **named))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result()


def _with_sklearn_config(
    config: dict[str, Any], function: Callable[[Any, int], Result], shared: Any, index: int
) -> Result:
    from sklearn import config_context

    with config_context(**config):
        return function(shared, index)


def on_cluster(client: Any, shared: Any) -> Any:
    """Send data to a Dask cluster once, as a task: scattered, it would die with the worker that held it."""
    import cloudpickle

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(cloudpickle.loads, cloudpickle.dumps(shared), pure=False)


def _with_fetched(function: Callable[[Any, int], Result], shared: Any, index: int) -> Result:
    """A worker is handed the data itself, but joblib runs jobs at home while a cluster has one thread."""
    from distributed import Future

    return function(shared.result() if isinstance(shared, Future) else shared, index)


def _in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    pool, pending = _standing_pool(os.getpid(), threads), deque[Future[Result]]()
    try:
        with one_blas_thread():
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 4 * threads:  # Bounds the memory that waiting results hold.
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        for future in pending:  # Ctrl-C does not wait for the queue.
            future.cancel()


@cache
def _standing_pool(process: int, threads: int) -> ThreadPoolExecutor:
    """New threads are slow to reach a free core. A forked child has none of its parent's."""
    return ThreadPoolExecutor(threads, _POOL)


def _someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@cache
def _cpu_count() -> int:
    import joblib

    return int(joblib.cpu_count())


class cached_unlocked(cached_property[Result]):
    """Python 3.11's `cached_property` makes the threads of all instances take turns."""

    lock = property(lambda _: nullcontext(), lambda *_: None)


class SharedContext:
    """Holds a process-wide setting from the first thread's entry to the last one's exit."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = make
        self._lock = threading.Lock()
        self._users = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._context = self._make()
                self._context.__enter__()
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._context.__exit__(None, None, None)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _thread_settings() -> Iterator[None]:
    # BLAS's own threads would compete with ours. And libraries swap the warning filters in and
    # out, which can leave the wrong ones behind when several threads do it at once.
    with _blas().limit(limits=1), warnings.catch_warnings():
        yield


one_blas_thread = SharedContext(_thread_settings)
