"""Runs points on local processes or on a Dask cluster, and gives each result as soon as it comes."""

from __future__ import annotations

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager

from ...ir import DiagnosticError
from .points import Point, cost_point
from .results import Result

Task = Callable[[Point], Result]
_CONNECT_SECONDS = 10


def _failure(point: Point, error: BaseException) -> Result:
    return point.result(error=f"{type(error).__name__}: {error}")


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to the sweep and never outlives it, even if it was killed."""

    def watch() -> None:
        if (parent := multiprocessing.parent_process()) is not None:
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """A worker that starts meanwhile inherits this, so Ctrl-C cannot give it a traceback while it imports."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _pool(jobs: int) -> Iterator[ProcessPoolExecutor]:
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _follow_parent) as pool:
        try:
            yield pool
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


def _until_a_crash(waiting: deque[Point], jobs: int, task: Task) -> Generator[Result, None, list[Point]]:
    """Takes points from `waiting`. If a worker dies the pool is lost, and this returns the points that were running."""
    running: dict[Future[Result], Point] = {}
    lost: list[Point] = []
    with _pool(jobs) as pool:
        while running or (waiting and not lost):
            while waiting and not lost and len(running) < jobs:
                point = waiting.popleft()
                try:
                    with _ctrl_c_held():
                        running[pool.submit(task, point)] = point
                except BrokenExecutor:
                    lost.append(point)
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                point, error = running.pop(future), future.exception()
                if isinstance(error, BrokenExecutor):
                    lost.append(point)
                else:
                    yield future.result() if error is None else _failure(point, error)
    return lost


def run_locally(points: Sequence[Point], jobs: int, task: Task = cost_point) -> Generator[Result, None, None]:
    waiting = deque(points)
    while waiting:
        # Each suspect runs again on its own, which tells the guilty one from its neighbours.
        for suspect in (yield from _until_a_crash(waiting, min(jobs, len(waiting)), task)):
            if (yield from _until_a_crash(deque([suspect]), 1, task)):
                yield suspect.result(error="its process died, perhaps for lack of memory")


def run_on_dask(points: Sequence[Point], address: str, task: Task = cost_point) -> Generator[Result, None, None]:
    try:
        from distributed import Client, as_completed
        from distributed.comm.core import CommClosedError
    except ImportError:
        raise DiagnosticError("a Dask cluster needs the extra 'dask': pip install 'stair[dask]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DiagnosticError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            print(f"note: the scheduler at {address} has no workers yet; waiting for them", file=sys.stderr)
        futures = dict(zip(client.map(task, points, pure=False), points, strict=True))
        for future in as_completed(futures, loop=client.loop):
            assert not isinstance(future, list | tuple)
            point = futures.pop(future)
            try:
                yield future.result()
            except (CancelledError, CommClosedError):
                # Closing a client that is trying to reconnect logs a traceback.
                logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
                raise DiagnosticError(f"lost the Dask scheduler at {address}; run the sweep again to resume") from None
            except Exception as error:
                yield _failure(point, error)
