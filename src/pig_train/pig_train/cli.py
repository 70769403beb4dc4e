"""`pig-monitor train` and `pig-monitor evaluate`. Torch is imported only once one of them runs."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

train = typer.Typer(help="Train a model on labelled data.", no_args_is_help=True)
evaluate = typer.Typer(help="Measure a model on data that it has not seen.", no_args_is_help=True)

Out = Annotated[Path, typer.Option(help="The model to write; checkpoints go beside it.")]
Steps = Annotated[int, typer.Option(min=1, help="Batches to train on.")]
Seed = Annotated[int, typer.Option(min=0)]


class Backbone(str, Enum):
    mobilenet = "mobilenet"
    light_spd = "light-spd"


class Assignment(str, Enum):
    aligned = "aligned"
    static = "static"


@train.command("posture")
def train_posture(
    folders: Annotated[
        list[Path],
        typer.Argument(exists=True, file_okay=False, help="YOLO or COCO data; test/ is left out."),
    ],
    crops: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Single pigs, a folder per posture."),
    ] = None,
    incomplete: Annotated[
        list[str] | None, typer.Option(help="A scene in which not every pig is boxed. Repeatable.")
    ] = None,
    out: Out = Path("runs/posture.onnx"),
    steps: Steps = 18_000,
    teacher_steps: Annotated[
        int, typer.Option(min=0, help="For the teacher that fills in partial labels; 0 for none.")
    ] = 900,
    backbone: Backbone = Backbone.mobilenet,
    eca: Annotated[bool, typer.Option(help="Light-SPD's channel attention.")] = True,
    wide_kernels: Annotated[bool, typer.Option(help="Light-SPD's 5x5 kernels, or 3x3.")] = True,
    assignment: Annotated[
        Assignment, typer.Option(help="Which cells learn a pig; static is YOLOv5's way.")
    ] = Assignment.aligned,
    evolve: Annotated[
        int, typer.Option(min=0, help="First search hyper-parameters over this many generations.")
    ] = 0,
    seed: Seed = 0,
) -> None:
    """Train the posture detector. The same command again resumes it."""
    from pig_train.posture import train as trainer
    from pig_train.posture.network import Layout

    checkpoints = out.parent / "checkpoints"
    examples = trainer.prepare(folders, crops, incomplete or [], teacher_steps, checkpoints)
    recipe = trainer.Recipe(
        Layout(backbone.value, len(examples.classes), 5 if wide_kernels else 3, eca),
        steps,
        seed,
        assignment.value,
        learning_rate=1.5e-3 if backbone is Backbone.mobilenet else 5e-3,
    )
    if evolve:
        from pig_train.posture.evolve import evolve_recipe

        recipe = evolve_recipe(examples, recipe, evolve, checkpoints / f"{out.stem}-evolve")
    trainer.train(examples, recipe, out)
    typer.echo(f"wrote {out}, with the postures {', '.join(examples.classes)}")


@train.command("sound")
def train_sound(
    folders: Annotated[
        list[Path], typer.Argument(exists=True, file_okay=False, help="A folder of clips per class.")
    ],
    out: Out = Path("runs/sound.onnx"),
    steps: Steps = 10_000,
    vad_steps: Annotated[
        int, typer.Option(min=0, help="Also train a detector, vad.onnx; 0 keeps the shipped one.")
    ] = 0,
    relabel: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PREFIX=CLASS",
            help="Clips whose name starts so count as that class; with no class they are left out.",
        ),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Train, prune and fine-tune the sound classifier. The same command again resumes it."""
    from pig_audio import vad
    from pig_core.model import Model
    from pig_train.sound import train as trainer

    rules = dict(rule.partition("=")[::2] for rule in relabel or [])
    clips, validation = trainer.prepare(folders, rules)
    vad_path = out.with_name("vad.onnx") if vad_steps else vad.SHIPPED_MODEL
    if vad_steps:
        trainer.train_vad(clips, vad_steps, seed, vad_path)
    trainer.train_classifier(clips, validation, Model(vad_path, "vad"), steps, seed, out)
    typer.echo(f"wrote {out}")
