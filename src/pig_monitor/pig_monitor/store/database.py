"""Reading and writing one store."""

from __future__ import annotations

import json
import math
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pig_core.errors import InputError
from pig_monitor.clock import MINUTE
from pig_monitor.store import schema
from pig_monitor.store.rows import (
    POSTURE_COLUMNS,
    Alert,
    Anomaly,
    Batch,
    Change,
    PenMinute,
    PenTotals,
    SoundMinute,
    SoundTotals,
)

FILE_NAME = "barn.sqlite"
POOR_VIEW_SHARE = 0.5  # of the head count


def _upsert(table: str, columns: tuple[str, ...], special: dict[str, str]) -> str:
    changes = (f"{name} = {special.get(name, f'{name} + excluded.{name}')}" for name in columns[3:])
    return (
        f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))}) "
        f"ON CONFLICT ({', '.join(columns[:3])}) DO UPDATE SET {', '.join(changes)}"
    )


_WRITES = {
    "sound_minutes": _upsert(
        "sound_minutes", SoundMinute._fields, {"classes": "add_counts(classes, excluded.classes)"}
    ),
    "pen_minutes": _upsert("pen_minutes", PenMinute._fields, {"head_count": "excluded.head_count"}),
    "anomalies": "INSERT INTO anomalies VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
    "alerts": "REPLACE INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    "changes": "INSERT INTO changes VALUES (?, ?, ?, ?)",
    "meta": "REPLACE INTO meta VALUES (?, ?)",
}
_SOUND_TOTALS = """
    SELECT MAX(model), SUM(listened_s),
        3600 * SUM(coughs) / SUM(listened_s * (coughs IS NOT NULL)),
        3600 * SUM(screams) / SUM(listened_s * (screams IS NOT NULL)),
        SUM(floor_sum) / SUM(listened_s), SUM(treble_sum) / SUM(listened_s)
    FROM sound_minutes WHERE minute >= :start AND minute < :end AND microphone = :name
"""
_SHARES = ", ".join(f"1.0 * SUM({c}) / SUM(pigs * ({c} IS NOT NULL))" for c in POSTURE_COLUMNS)
# Pens are many: looking each minute up skips the others' rows, which a scan would have to read.
_PEN_TOTALS = f"""
    WITH RECURSIVE wanted(time) AS (
        SELECT :start UNION ALL SELECT time + {MINUTE} FROM wanted WHERE time + {MINUTE} < :end
    )
    SELECT MAX(model), COUNT(*), SUM(frames), 1.0 * SUM(pigs) / SUM(frames),
        SUM(movement_sum) / SUM(movement_frames), SUM(sharpness_sum) / SUM(frames), {_SHARES}
    FROM wanted CROSS JOIN pen_minutes ON minute = time AND pen = :name
"""
_GOOD_VIEW = f"AND pigs >= {POOR_VIEW_SHARE} * head_count * frames"


def _add_counts(old: str, new: str) -> str:
    counts = json.loads(old)
    for label, count in json.loads(new).items():
        counts[label] = counts.get(label, 0) + count
    return json.dumps(counts, separators=(",", ":"))


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.create_function("add_counts", 2, _add_counts, deterministic=True)

    @classmethod
    def in_memory(cls) -> Store:
        connection = sqlite3.connect(":memory:")
        schema.migrate(connection)
        return cls(connection)

    @classmethod
    def for_writing(cls, path: Path) -> Store:
        connection = sqlite3.connect(path, timeout=0.5)
        try:
            schema.is_current(connection, str(path))  # before anything alters the file
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = FULL")  # barns lose power
            schema.migrate(connection)
        except BaseException:
            connection.close()
            raise
        return cls(connection)

    def close(self) -> None:
        self._connection.close()

    def check(self) -> None:
        """Reads every page; raises sqlite3.DatabaseError if one is damaged."""
        (verdict,) = self._connection.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError("it has a damaged page")

    def write(self, batch: Batch) -> None:
        with self._connection:
            for table in fields(batch):
                rows = batch.meta.items() if table.name == "meta" else getattr(batch, table.name)
                if rows:
                    self._connection.executemany(_WRITES[table.name], rows)

    def forget_counts_outside(self, start: float, end: float) -> None:
        with self._connection:
            for table, time in (
                ("sound_minutes", "minute"),
                ("pen_minutes", "minute"),
                ("anomalies", "time"),
            ):
                self._connection.execute(
                    f"DELETE FROM {table} WHERE {time} < ? OR {time} > ?", (start, end)
                )

    def everything(self) -> Batch:
        return Batch(
            list(self.sound_minutes()),
            list(self.pen_minutes()),
            list(map(Anomaly._make, self._connection.execute("SELECT * FROM anomalies"))),
            self.alerts(),
            self.changes(),
            self.meta(),
        )

    def meta(self) -> dict[str, str]:
        return dict(self._connection.execute("SELECT * FROM meta"))

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.meta().get("timezone", "UTC"))

    @property
    def simulated(self) -> bool:
        return self.meta().get("input") == "simulated"

    def sound_minutes(
        self, start: float = -math.inf, end: float = math.inf
    ) -> Iterator[SoundMinute]:
        query = "SELECT * FROM sound_minutes WHERE minute >= ? AND minute < ? ORDER BY 1, 2"
        return map(SoundMinute._make, self._connection.execute(query, (start, end)))

    def pen_minutes(self, start: float = -math.inf, end: float = math.inf) -> Iterator[PenMinute]:
        query = "SELECT * FROM pen_minutes WHERE minute >= ? AND minute < ? ORDER BY 1, 2"
        return map(PenMinute._make, self._connection.execute(query, (start, end)))

    def sound_classes(self, start: float, end: float) -> list[str]:
        query = "SELECT classes FROM sound_minutes WHERE minute >= ? AND minute < ? GROUP BY model"
        rows = self._connection.execute(query, (start, end))
        return sorted({label for (counts,) in rows for label in json.loads(counts)})

    def places(self, start: float, end: float) -> tuple[list[str], list[str]]:
        """The microphones and the pens that have data in that time."""
        query = "SELECT DISTINCT {} FROM {} WHERE minute >= ? AND minute < ? ORDER BY 1"
        microphones, pens = (
            [name for (name,) in self._connection.execute(query.format(*names), (start, end))]
            for names in (("microphone", "sound_minutes"), ("pen", "pen_minutes"))
        )
        return microphones, pens

    def anomalies(
        self, start: float, end: float, sensor: str, kind: str, limit: int
    ) -> list[Anomaly]:
        """Newest first."""
        query = """SELECT * FROM anomalies WHERE time >= ? AND time < ? AND sensor = ? AND kind = ?
                   ORDER BY time DESC LIMIT ?"""
        return list(
            map(Anomaly._make, self._connection.execute(query, (start, end, sensor, kind, limit)))
        )

    def alerts(self, start: float = -math.inf, end: float = math.inf) -> list[Alert]:
        """Those open at some time in between; with `start` at infinity, those still open."""
        query = (
            "SELECT * FROM alerts WHERE (closed IS NULL OR closed "
            ">= ?) AND opened < ? ORDER BY opened"
        )
        rows = map(Alert._make, self._connection.execute(query, (start, end)))
        return [
            row._replace(acknowledged=bool(row.acknowledged), visited=bool(row.visited))
            for row in rows
        ]

    def changes(self) -> list[Change]:
        """In the order of their making, whatever the clock said."""
        return list(
            map(Change._make, self._connection.execute("SELECT * FROM changes ORDER BY rowid"))
        )

    def sound_totals(self, microphone: str, start: int, end: int, step: int) -> list[SoundTotals]:
        rows = self._by_step("sound_minutes", _SOUND_TOTALS, microphone, start, end, step)
        return [totals for totals in map(SoundTotals._make, rows) if totals.listened_s > 0]

    def pen_totals(
        self, pen: str, start: int, end: int, step: int, good_view_only: bool = False
    ) -> list[PenTotals]:
        query = _PEN_TOTALS + _GOOD_VIEW * good_view_only
        rows = self._by_step("pen_minutes", query, pen, start, end, step)
        return list(map(PenTotals._make, rows))

    def _by_step(
        self, table: str, query: str, name: str, start: int, end: int, step: int
    ) -> Iterator[Any]:
        """One row for each `step` seconds from `start`, a whole minute, that has data."""
        # A query for each step takes half the time of one GROUP BY, which sorts every minute.
        next_data = f"SELECT MIN(minute) FROM {table} WHERE minute >= ? AND minute < ?"
        time = start
        while (
            minute := self._connection.execute(next_data, (time, end)).fetchone()[0]
        ) is not None:
            time = minute - (minute - start) % step
            span = {"name": name, "start": time, "end": min(time + step, end)}
            model, *figures = self._connection.execute(query, span).fetchone()
            if model is not None:
                yield time, model, *figures
            time += step

    def first_minutes(self, place: str, is_pen: bool, since: float, count: int) -> list[Any]:
        table, column, row = (
            ("pen_minutes", "pen", PenMinute)
            if is_pen
            else ("sound_minutes", "microphone", SoundMinute)
        )
        query = f"SELECT * FROM {table} WHERE minute >= ? AND {column} = ? ORDER BY minute LIMIT ?"
        return list(map(row._make, self._connection.execute(query, (since, place, count))))


@contextmanager
def reading(data_dir: Path) -> Iterator[Store]:
    """The store of a barn that may be running. One in an older format is migrated first."""
    path = data_dir.absolute() / FILE_NAME
    if not path.is_file():
        raise InputError(f"{data_dir}: holds no store; give the barn's folder with --data-dir")
    # SQLite reads a closed store in a read-only folder only if told that nobody writes to it.
    frozen = not os.access(data_dir, os.W_OK) and not path.with_name(f"{FILE_NAME}-wal").exists()
    try:
        uri = f"{path.as_uri()}?mode=ro&immutable={int(frozen)}"
        # A download is read by one thread at a time, but not always by the same one.
        connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
        try:
            if not schema.is_current(connection, str(path)):
                Store.for_writing(path).close()
            yield Store(connection)
        finally:
            connection.close()
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot be read: {error}") from error
