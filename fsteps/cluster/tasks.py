"""Running functions on whichever Dask scheduler is active."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from dask.base import compute, get_scheduler
from dask.delayed import delayed

from fsteps.runtime.arrays import spans
from fsteps.runtime.errors import FstepsError, warn, withheld_warnings
from fsteps.runtime.workers import Workers, on_cluster

Job = TypeVar("Job")
Result = TypeVar("Result")

BATCH_CELLS = 2**22
"""About how many values one task holds, unless a single column has more."""


def batches(n_rows: int, n_columns: int) -> list[slice]:
    return spans(n_columns, BATCH_CELLS // max(n_rows, 1))


def task(function: Callable[..., Any], *fixed: Any) -> Any:
    """A delayed function. Dask would search its first arguments for collections, were they passed."""
    return delayed(partial(function, *fixed), pure=False)


def _client() -> Any:
    return getattr(get_scheduler(), "__self__", None)


def shared(function: Callable[..., Any]) -> Any:
    """A function as an argument for many tasks. What it holds goes to a cluster only once."""
    client = _client()
    return function if client is None else on_cluster(client, function)


def run(
    function: Callable[[Job, Any], Result],
    jobs: Sequence[Job],
    inputs: Callable[[Job], Any],
    workers: Workers,
) -> Iterator[Result]:
    """`function(job, computed inputs)` for each job in order, with its warnings and errors given here.

    Only two jobs for each thread are under way at once, or Dask would read far ahead of them.
    """
    client, sent = _client(), shared(function)
    threads = workers.threads if client is None else max(sum(client.nthreads().values()), 1)

    def outcomes() -> Iterator[tuple[Any, list[str]]]:
        for wave in spans(len(jobs), 2 * threads):
            yield from compute(*(task(_outcome, job)(sent, inputs(job)) for job in jobs[wave]))

    said = set()
    for result, messages in workers.track(outcomes(), len(jobs)):
        if isinstance(result, FstepsError):
            raise result
        for message in messages:
            if message not in said:
                said.add(message)
                warn(message)
        yield result


def _outcome(job: Job, function: Callable[[Job, Any], Any], inputs: Any) -> tuple[Any, list[str]]:
    with withheld_warnings() as messages:
        try:
            return function(job, inputs), messages
        except FstepsError as error:
            return error, messages
