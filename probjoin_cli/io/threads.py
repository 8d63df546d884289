"""Working on several batches at once. numpy releases the interpreter's lock, so threads are enough."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from probjoin_cli.io.system import CORES

Item = TypeVar("Item")
Result = TypeVar("Result")

# Beyond this the interpreter's lock is the limit, and each thread costs memory.
WORKERS = min(CORES, 3)


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item | None], workers: int = WORKERS
) -> Iterator[Result]:
    """`work` on each item. None among the items means that the next may be long in coming, so all catch up.

    Items are drawn on the calling thread, so a stalled pipe never holds up a worker or the program's exit.
    """
    pending: deque[Future[Result]] = deque()
    iterator = iter(items)
    with ThreadPoolExecutor(workers) as pool:
        while True:
            try:
                item = next(iterator)
            except Exception as ending:
                # Earlier rows come first, and so do their errors.
                while pending:
                    yield pending.popleft().result()
                if isinstance(ending, StopIteration):
                    return
                raise
            if item is not None:
                pending.append(pool.submit(work, item))
            while len(pending) > (0 if item is None else WORKERS + 1):
                yield pending.popleft().result()
