"""Working through recordings on every core."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

import cv2

from pig_core.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")
Progress = Callable[[float], None]

_work: Callable[[Any], Any]  # of this worker process


def cores() -> int:
    return len(os.sched_getaffinity(0))


def in_parallel(
    make_worker: Callable[[Progress], Callable[[Job], Result]],
    jobs: Sequence[Job],
    file_of: Callable[[Job], str],
    processes: int | None,
    on_progress: Progress,
) -> Generator[Result, None, None]:
    """Each job's result, in the order of the jobs.

    Each process calls `make_worker` once, with a function that adds to the progress.
    `on_progress` gets the total so far.
    """
    if not jobs:
        return
    processes = min(len(jobs), processes or cores())
    context = multiprocessing.get_context("spawn")  # onnxruntime's threads do not survive a fork
    done = context.Value("d", 0.0)
    with ProcessPoolExecutor(processes, context, _start_worker, (make_worker, done)) as pool:
        waiting, running = deque(jobs), deque[tuple[Job, Future[Result]]]()
        try:
            while waiting or running:
                # Only a few jobs run ahead, since their results wait for their turn.
                while waiting and len(running) < 3 * processes:
                    job = waiting.popleft()
                    running.append((job, pool.submit(_do, job)))
                while wait([running[0][1]], timeout=0.2).not_done:
                    on_progress(done.value)
                yield running[0][1].result()
                running.popleft()
        except BrokenProcessPool:
            raise InputError(
                f"{file_of(running[0][0])}: a worker died at or soon after this file. If memory "
                "ran out, run again with fewer --jobs; a store keeps what is done"
            ) from None
        finally:
            if running:
                for worker in multiprocessing.active_children():
                    worker.terminate()


def _start_worker(make_worker: Callable[[Progress], Callable[[Any], Any]], done: Any) -> None:
    global _work

    def add_progress(amount: float) -> None:
        with done.get_lock():
            done.value += amount

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends the workers
    threading.Thread(target=_end_with_parent, daemon=True).start()
    cv2.setNumThreads(0)
    _work = make_worker(add_progress)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(job: Any) -> Any:
    return _work(job)
