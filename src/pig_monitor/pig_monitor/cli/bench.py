import tempfile
from collections.abc import Iterator
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from pig_core.ros.dds import use_network
from pig_monitor.cli.options import need_ros

Part = Enum(
    "Part",
    {
        "sound": "sound",
        "posture": "posture",
        "analyze": "analyze",
        "latency": "latency",
        "scale": "scale",
        "dashboard": "dashboard",
        "alerts": "alerts",
    },
)
_USUAL_PARTS = ("sound", "posture", "analyze", "latency", "scale")


def bench(
    parts: Annotated[
        list[Part] | None,
        typer.Argument(help="What to measure; else all but dashboard and alerts."),
    ] = None,
    audio: Annotated[
        Path | None, typer.Option(exists=True, help="A barn recording; else the simulator's.")
    ] = None,
    video: Annotated[
        Path | None, typer.Option(exists=True, help="A pen recording; else the simulator's.")
    ] = None,
    peer: Annotated[
        list[Path] | None,
        typer.Option(exists=True, help="A YOLO as ONNX; see docs/performance.md. Repeatable."),
    ] = None,
    stream: Annotated[
        str | None,
        typer.Option(help="An RTSP URL for the busy cameras of `scale`, in place of a file."),
    ] = None,
    cameras: Annotated[
        list[int] | None,
        typer.Option(min=1, help="For `scale`: only a barn with so many. Repeatable."),
    ] = None,
    seconds: Annotated[int, typer.Option(min=4, help="How long each barn runs.")] = 60,
) -> None:
    """Measure speed, scale and false alerts. Run it on an idle machine."""
    from pig_monitor.bench import HEADER, alerts, commands, inputs, models

    @cache
    def sub_stream() -> Path:
        return inputs.camera_stream(folder / "sub.mp4", inputs.SUB_STREAM, video)

    def live_rows(part: str) -> Iterator[str]:
        need_ros()
        use_network("local")  # before rclpy is imported
        from pig_monitor.bench import barns, year

        if part == "latency":
            yield from barns.cough_latency(folder, sound, seconds)
        elif part == "dashboard":
            yield from year.dashboard(folder, sound, sub_stream())
        elif cameras:
            for count in cameras:
                yield from barns.chosen_scale(folder, sound, stream or sub_stream(), count, seconds)
        else:
            yield from barns.scale(folder, sound, video, stream or sub_stream(), seconds)

    def rows(part: str) -> Iterator[str]:
        if part == "sound":
            return models.sound_speed(sound)
        if part == "posture":
            return models.posture_speed(sub_stream(), peer or [])
        if part == "analyze":
            return commands.analyze(folder, sound, video or sub_stream())
        return alerts.alert_rows() if part == "alerts" else live_rows(part)

    typer.echo(f"input: {audio or 'simulated sound'}, {video or 'simulated video'}\n\n{HEADER}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sound = audio or inputs.simulated_audio(folder / "room.wav")
        for part in dict.fromkeys([part.value for part in parts or []] or _USUAL_PARTS):
            for line in rows(part):
                typer.echo(line)
