"""The lines that `analyze` prints for files, in their order, worked out on every core."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pig_core.errors import InputError
from pig_monitor.offline.analyze import Analyzer
from pig_monitor.offline.outputs import Summary
from pig_monitor.offline.workers import Progress, cores, in_parallel

_WORTH_WORKERS_BYTES = 5_000_000  # less than this is done before a worker has started


class Task(NamedTuple):
    file: str
    annotated: Path | None
    jsonl: bool


def list_files(
    make_analyzer: Callable[[], Analyzer],
    tasks: Sequence[Task],
    processes: int | None,
    on_progress: Progress,
) -> Iterator[str | InputError]:
    """Each line to print, and each file's error. `on_progress` gets how many files are done."""
    analyzer = make_analyzer()
    analyzer.load_own_models()
    size = sum(os.path.getsize(task.file) for task in tasks if os.path.isfile(task.file))
    if min(len(tasks), processes or cores()) == 1 or (
        size < _WORTH_WORKERS_BYTES and not processes
    ):
        for index, task in enumerate(tasks):
            on_progress(index)
            yield from _lines(analyzer, task, partial(_report, on_progress, index))
        return
    with tempfile.TemporaryDirectory() as folder:
        worker = partial(_Spooler, make_analyzer, folder)
        results = in_parallel(worker, tasks, lambda task: task.file, processes, on_progress)
        with closing(results):
            for path, errors in results:
                with open(path, errors="surrogateescape", encoding="utf-8") as spooled:
                    yield from (line.removesuffix("\n") for line in spooled)
                os.unlink(path)
                yield from errors


def _report(on_progress: Progress, files_done: int, share: float) -> None:
    on_progress(files_done + share)


def _lines(analyzer: Analyzer, task: Task, on_share: Progress) -> Iterator[str | InputError]:
    analyzer.on_progress = lambda done_s, whole_s: on_share(min(1, done_s / (whole_s or 1)))
    summary = Summary(analyzer)
    try:
        for record in analyzer.analyze(task.file, task.annotated):
            summary.add(record)
            if task.jsonl:
                yield json.dumps(record)
    except InputError as error:
        yield error
    if not task.jsonl:
        yield from (f"{task.file}: {line}" for line in summary.lines())


class _Spooler:
    """A worker. Its lines wait in a file, since a day of video has a gigabyte of them."""

    def __init__(
        self, make_analyzer: Callable[[], Analyzer], folder: str, add_progress: Progress
    ) -> None:
        self._analyzer, self._folder, self._add_progress = make_analyzer(), folder, add_progress
        self._share = 0.0

    def __call__(self, task: Task) -> tuple[str, list[InputError]]:
        self._share, errors = 0.0, []
        descriptor, path = tempfile.mkstemp(dir=self._folder)
        with open(descriptor, "w", errors="surrogateescape", encoding="utf-8") as spool:
            for line in _lines(self._analyzer, task, self._advance):
                if isinstance(line, InputError):
                    errors.append(line)
                else:
                    print(line, file=spool)
        self._advance(1)
        return path, errors

    def _advance(self, share: float) -> None:
        self._add_progress(share - self._share)
        self._share = share
