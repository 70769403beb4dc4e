"""One track of a recording, through the live barn's measures, as rows of the store."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pig_audio.stream import Span
from pig_core.config.schema import Barn
from pig_core.constants import AnomalyKind, PictureState
from pig_core.errors import InputError
from pig_core.measures import add_tallies
from pig_monitor.aggregation import minutes
from pig_monitor.offline.analyze import Analyzer, Sound, read_picture
from pig_monitor.offline.placing import Track
from pig_monitor.store.rows import Anomaly, PenMinute, SoundMinute
from pig_vision.pipeline import CameraPipeline

PICTURE_S = 0.001  # the time that one picture takes up


class TimedRow(NamedTuple):
    time: float
    row: SoundMinute | PenMinute | Anomaly


class HeardRows(NamedTuple):
    """The rows of a span or a sound, which count only if the microphone could hear just then."""

    heard: minutes.ListenedSpan | minutes.ClassifiedSound
    rows: list[TimedRow]


@dataclass
class Measured:
    """A track's rows. Each keeps its own time, so that time already stored can be left out."""

    track: Track
    end: float  # of what could be read
    rows: list[TimedRow] = field(default_factory=list)
    heard: list[HeardRows] = field(default_factory=list)
    unusable: set[str] = field(default_factory=set)  # why some of it has no rows
    error: str = ""


class Measurer:
    """`on_progress` is given each further second of recording, or picture, that is done."""

    def __init__(self, barn: Barn, on_progress: Callable[[float], None]) -> None:
        self._barn, self._on_progress = barn, on_progress
        self._analyzer = Analyzer(1, barn.models)

    def __call__(self, tracks: Sequence[Track]) -> list[Measured]:
        """Of one sensor: a sound, a video, or the pictures of a time-lapse in their order."""
        results, pipeline = [Measured(track, track.start) for track in tracks], None
        for result in results:
            try:
                if result.track.kind == "sound":
                    self._listen(result)
                else:
                    pipeline = pipeline or self._pipeline(result.track.sensor)
                    self._watch(result, pipeline)
            except InputError as error:
                result.error = str(error)
        return results

    def _listen(self, result: Measured) -> None:
        track = result.track
        channel = self._barn.microphones[track.sensor].channel
        for heard in self._analyzer.hear(Path(track.file), channel):
            if isinstance(heard, Sound):
                result.heard.append(self._sound_rows(track, heard))
                continue
            result.end, duration_s = track.start + heard.end_s, heard.end_s - heard.start_s
            self._on_progress(duration_s)
            result.heard.append(self._span_rows(track, heard))
        if result.end == track.start:
            raise InputError(f"{track.file}: holds no sound")

    def _span_rows(self, track: Track, span: Span) -> HeardRows:
        classifier = self._analyzer.classifier
        start, duration_s = track.start + span.start_s, span.end_s - span.start_s
        listened = minutes.ListenedSpan(
            *(start, duration_s, span.level_db, span.floor_db, span.treble_db),
            *(classifier.model.name, classifier.classes, classifier.alarms),
        )
        rows = [
            TimedRow(max(start, row.minute) + row.listened_s / 2, row)
            for row in minutes.span_minutes(track.sensor, listened)
        ]
        return HeardRows(listened, rows)

    def _sound_rows(self, track: Track, sound: Sound) -> HeardRows:
        classifier = self._analyzer.classifier
        label, role = sound.prediction.label, sound.prediction.role
        start, duration_s = track.start + sound.start_s, sound.end_s - sound.start_s
        alarm = role.counted_as if role.alarm else ""
        model = (classifier.model.name, classifier.classes)
        classified = minutes.ClassifiedSound(
            start, duration_s, *model, label, alarm, not role.private
        )
        rows = [TimedRow(start, minutes.sound_minute(track.sensor, classified))]
        if alarm:
            place = (track.sensor, self._barn.microphones[track.sensor].room, "")
            score = sound.prediction.score
            rows.append(TimedRow(start, Anomaly(start, alarm, label, *place, duration_s, score)))
        return HeardRows(classified, rows)

    def _pipeline(self, camera: str) -> CameraPipeline:
        return CameraPipeline.of_camera(self._analyzer.detector, self._barn, camera)

    def _watch(self, result: Measured, pipeline: CameraPipeline) -> None:
        track, camera = result.track, self._barn.cameras[result.track.sensor]
        path = Path(track.file)
        images: Iterable[tuple[float, np.ndarray]]
        if track.kind == "picture":
            images, step_s = [(0, read_picture(path, camera.pixel_aspect))], 1.0
        else:
            images = self._analyzer.pictures(path, camera.fps, camera.pixel_aspect)
            step_s = 1 / camera.fps
        latest: dict[str, int] = {}
        for time_s, image in images:
            time = track.start + time_s
            result.end = max(result.end, time + PICTURE_S)
            self._on_progress(step_s)
            frame = pipeline.process(image, time)
            if frame.picture.state != PictureState.OK:
                result.unusable.add(f"a {frame.picture.state} picture")
                continue
            for pen, view in frame.pens.items():
                model, head_count = pipeline.detector.model.name, self._barn.pens[pen].head_count
                row = minutes.frame_minute(pen, time, model, view.measures, head_count)
                _add_frame(result.rows, latest, time, row)
                kind, place = AnomalyKind.MOUNTING, (track.sensor, self._barn.room_of(pen), pen)
                for score in view.new_mountings:
                    result.rows.append(TimedRow(time, Anomaly(time, kind, kind, *place, 0, score)))
        # The last frame that was looked at stands for the rest of a whole video.
        if 0 < track.start + track.duration_s - result.end < step_s + 1:
            result.end = track.start + track.duration_s


def _add_frame(rows: list[TimedRow], latest: dict[str, int], time: float, row: PenMinute) -> None:
    """A pen's frames of one second share a row, to save memory. `latest` has each pen's last."""
    if row.pen in latest:
        since, before = rows[latest[row.pen]]
        if isinstance(before, PenMinute) and math.floor(since) == math.floor(time):
            measures = add_tallies([before.measures, row.measures])
            rows[latest[row.pen]] = TimedRow(
                since, row._replace(frames=before.frames + 1, measures=measures)
            )
            return
    latest[row.pen] = len(rows)
    rows.append(TimedRow(time, row))
