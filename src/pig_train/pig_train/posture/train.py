"""`pig-monitor train posture`: from a training set to a model file."""

from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from pig_core.inference.model import ModelInfo
from pig_train.export import save_model
from pig_train.layers import count_parameters
from pig_train.loop import Schedule, fit, to_device
from pig_train.mobilenet import MOBILENET_WEIGHTS, MobileNetV4
from pig_train.posture import metrics, teacher
from pig_train.posture.augment import Augmenter
from pig_train.posture.int8 import int8_copy
from pig_train.posture.network import INPUT_SHAPE, PostureNetwork, load_network
from pig_train.posture.objectives import Distillation, Objective
from pig_train.posture.recipe import Recipe
from pig_train.posture.training_set import TrainingSet
from pig_vision.detector import Detector, network_input


def train(
    examples: TrainingSet,
    recipe: Recipe,
    out: Path,
    start: Path | None = None,
    distil_from: Path | None = None,
) -> list[metrics.Judged]:
    """Write the model to `out`, and return its detections on the validation frames."""
    torch.manual_seed(recipe.seed)
    pretrained = [teacher.PRETRAINED] if examples.taught else []
    if start:
        network = load_network(start, examples.classes)
        pretrained.append(Detector(start).model.name)
    else:
        network = PostureNetwork(replace(recipe.layout, classes=len(examples.classes)))
        if isinstance(network.backbone, MobileNetV4):
            network.backbone.load_pretrained()
            pretrained.append(MOBILENET_WEIGHTS)
    if start and isinstance(network.backbone, MobileNetV4):
        # These layers already see edges well, and would take a quarter of the time.
        network.backbone.stem.requires_grad_(False)
        network.backbone.blocks[0].requires_grad_(False)
    objective = Objective(network, recipe)
    if distil_from:
        objective = Distillation(network, recipe, load_network(distil_from, examples.classes))
        pretrained.append(Detector(distil_from).model.name)
    fit_detector(objective, examples, out.parent / "checkpoints" / f"{out.stem}.pt", pretrained)
    return export(network, examples, recipe, pretrained, out)


def fit_detector(
    objective: Objective, examples: TrainingSet, checkpoint: Path, pretrained: list[str]
) -> None:
    """Train the objective's network. A checkpoint from other data or settings is refused."""
    cv2.setNumThreads(0)  # the pictures are too small to share among threads
    recipe = objective.recipe
    augmenter = Augmenter(
        examples.frames,
        examples.postures,
        examples.crops,
        examples.classes,
        recipe.zoom,
        recipe.paste_odds,
    )

    def batch_loss(rng: np.random.Generator) -> Tensor:
        # Small pictures give more variety for the time; whole inputs teach the large pigs.
        count, height, width = (8, *INPUT_SHAPE[2:]) if rng.random() < 0.3 else (16, 256, 256)
        samples = [augmenter.sample(width, height, rng) for _ in range(count)]
        images = to_device(network_input(np.stack([sample.image for sample in samples])))
        loss: Tensor = objective(images, samples)
        return loss

    schedule = Schedule(
        recipe.steps, recipe.learning_rate, recipe.weight_decay, recipe.seed, recipe.muon
    )
    settings = (recipe, examples.fingerprint, pretrained)
    fit(objective, batch_loss, schedule, checkpoint, settings, freeze_norm=objective.freeze_norm)


def export(
    network: PostureNetwork,
    examples: TrainingSet,
    recipe: Recipe,
    pretrained: list[str],
    out: Path,
    threshold: float = 0.35,
) -> list[metrics.Judged]:
    info = ModelInfo(
        kind="posture",
        classes=list(examples.classes),
        input="RGB from 0 to 1, channels first, scaled into the top left of a grey canvas",
        thresholds={"score": threshold, "nms_iou": 0.5},
        provenance={
            "recipe": asdict(replace(recipe, layout=network.layout)),
            "parameters": count_parameters(network),
            "frames": Counter(frame.scene for frame in examples.frames),
            "crops": Counter(crop.label for crop in examples.crops),
            "postures_from_teacher": examples.taught,
            "pretrained": pretrained,
        },
    )
    copy = int8_copy(network, examples.frames)
    save_model(network, asdict(network.layout), INPUT_SHAPE, info, out, copy)
    judged = metrics.judge(Detector(out), examples.validation)
    if any(picture.labels for picture in judged):
        # A new barn scores lower than a known one, so take the lowest threshold near the best.
        thresholds = np.arange(0.2, 0.7, 0.01)
        f1 = metrics.pig_f1(judged, thresholds)
        info.thresholds["score"] = round(float(thresholds[f1 >= f1.max() - 0.005][0]), 2)
        ap50, ap = metrics.pig_ap(judged)
        info.provenance["validation"] = {"frames": len(judged), "ap50": ap50, "ap50_95": ap}
        save_model(network, asdict(network.layout), INPUT_SHAPE, info, out, copy)
    return judged
