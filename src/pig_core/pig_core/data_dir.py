"""Where a barn keeps its statistics, evidence, labels and models."""

import os
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_DATA_DIR = (
    Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "pig_monitor"
)
DataDir = Annotated[
    Path,
    typer.Option(
        file_okay=False, help="The barn's folder.", show_default="~/.local/share/pig_monitor"
    ),
]
