"""`pig-monitor labels`."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from pig_core.data_dir import DEFAULT_DATA_DIR, DataDir
from pig_core.errors import InputError

labels = typer.Typer(help="Count, import or export a barn's labels.", no_args_is_help=True)


@labels.command("list")
def list_labels(data_dir: DataDir = DEFAULT_DATA_DIR) -> None:
    """Count the labels of each class."""
    from pig_core.library import labels_of

    sounds, frames = (labels_of(data_dir).items(kind) for kind in ("sound", "frame"))
    for name, items, names in (
        ("sounds", sounds, [item.label for item in sounds]),
        ("frames", frames, [pig.label for item in frames for pig in item.pigs]),
    ):
        counts = ", ".join(f"{label} {count}" for label, count in Counter(names).most_common())
        typer.echo(
            f"{len(items)} {name} from {len({item.group for item in items})} "
            f"days or recordings: {counts or 'none'}"
        )


@labels.command("import")
def import_labels(
    folder: Annotated[
        Path,
        typer.Argument(
            exists=True, file_okay=False, help="A folder per class, YOLO, COCO or LabelMe."
        ),
    ],
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Add labelled data to the barn's own. Nothing is added unless all of it can be read."""
    from pig_core.library import labels_of
    from pig_train import exchange

    library, found = labels_of(data_dir), list(exchange.read_folder(folder))
    if not found:
        raise InputError(f"{folder}: found no sounds in class folders, and no labelled pictures")
    for held, twin in exchange.leaks(found, folder):
        typer.echo(f"duplicate across the split: {held} is {twin}")
    kept = 0
    for one in found:
        # What was exported, corrected elsewhere and brought back keeps its identity.
        known = library.get(one.origin.stem)
        if known and known.kind == one.item.kind:
            library.put(known.model_copy(update={"label": one.item.label, "pigs": one.item.pigs}))
            kept += 1
        else:
            library.put(one.item, one.media)
    typer.echo(f"imported {len(found)}, of which {kept} were the barn's own already")
    list_labels(data_dir)


@labels.command("export")
def export_labels(
    out: Annotated[Path, typer.Argument(help="A new folder; it gets sounds/ and frames/.")],
    form: Annotated[
        Literal["yolo", "coco", "labelme", "folders"],
        typer.Option("--format", help="Of the frames; `folders` cuts each pig out."),
    ] = "yolo",
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Write the barn's labels for other tools. Sounds go in a folder per class."""
    from pig_core.library import labels_of
    from pig_train import exchange

    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out}: is not empty; choose a new folder")
    exchange.write_sounds(labels_of(data_dir), out / "sounds")
    exchange.write_frames(labels_of(data_dir), form, out / "frames")
    list_labels(data_dir)
