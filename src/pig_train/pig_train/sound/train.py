"""`pig-monitor train sound`: the detector, then the classifier: trained, pruned, fine-tuned."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pig_audio.classifier import Classifier
from pig_audio.features import CHUNK_FRAMES, VAD_FEATURES, VadFeatures, spectrogram
from pig_audio.vad import OFFSETS, REACH
from pig_core.errors import InputError
from pig_core.labels import NOISE, sound_kind
from pig_core.model import Model, ModelInfo
from pig_train.export import save_model
from pig_train.holding_back import part_of
from pig_train.layers import count_parameters
from pig_train.loop import Schedule, fit, mixed_precision, to_device
from pig_train.sound import data, mnasnet
from pig_train.sound.acam import Acam
from pig_train.sound.data import Clip
from pig_train.sound.mixing import Mixer
from pig_train.sound.pruning import prune
from pig_train.sound.scoring import segments_of

BATCH = 32
# Each stage's share of the steps, and its learning rate.
_STAGES = {"whole": (3 / 23, 3e-3), "pruned": (12 / 23, 3e-3), "hard": (8 / 23, 1.5e-3)}
_FALSE_ALARM_SHARE = 0.025  # of the validation noise clips, for coughs and again for screams

Example = Callable[[np.random.Generator], tuple[np.ndarray, int]]


def prepare(folders: Sequence[Path], relabel: dict[str, str]) -> tuple[list[Clip], list[Clip]]:
    """Training and validation clips. `relabel` maps the start of a name to a class, or to ''."""
    clips = [clip for folder in folders for clip in data.read_clips(part_of(folder, "train"))]
    for prefix, label in relabel.items():
        if not any(clip.name.startswith(prefix) for clip in clips):
            raise InputError(f"no clip's name starts with '{prefix}'")
        clips = [replace(c, label=label) if c.name.startswith(prefix) else c for c in clips]
    clips = [clip for clip in clips if clip.label]
    if len({clip.label for clip in clips}) < 2:
        raise InputError("a classifier needs at least two class folders")
    return data.split_validation(clips)


def fingerprint(clips: Sequence[Clip]) -> str:
    listing = [(clip.name, clip.label, len(clip.samples)) for clip in clips]
    return hashlib.sha256(repr(listing).encode()).hexdigest()


def _scene_windows(mixer: Mixer, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    audio, active = mixer.scene(rng.uniform(0.5, 2) if rng.random() < 0.3 else 10, rng)
    features = VadFeatures()
    rows = np.vstack([*features.push(audio), *features.finish()])[: len(active)]
    # Neighbouring windows are near copies, so a few of each scene will do.
    frames = rng.integers(len(rows), size=30 + len(rows) // 4)[:, None] + REACH + OFFSETS
    return np.pad(rows, ((REACH, REACH), (0, 0)))[frames], np.pad(active, REACH)[frames]


def train_vad(clips: Sequence[Clip], steps: int, seed: int, out: Path) -> None:
    mixer = Mixer(clips)
    torch.manual_seed(seed)
    network = Acam()

    def batch_loss(rng: np.random.Generator) -> Tensor:
        scenes = [_scene_windows(mixer, rng) for _ in range(4)]
        windows, active = (to_device(np.concatenate(part)) for part in zip(*scenes, strict=True))
        with mixed_precision():
            logits = network(windows)
        weights = logits.new_tensor([0.3, 0.5, 1, 3, 1.5, 0.5, 0.3]).float()
        return functional.binary_cross_entropy_with_logits(logits.float(), active.float(), weights)

    schedule = Schedule(steps, 3e-3, 0.05, seed)
    fit(
        network,
        batch_loss,
        schedule,
        out.parent / "checkpoints" / f"{out.stem}.pt",
        fingerprint(clips),
    )
    info = ModelInfo(
        kind="vad",
        classes=["sound"],
        input="10 windows of 7 frames of pig_audio.features.VadFeatures",
        thresholds={"sound": 0.75},
        provenance=_provenance(network, clips, steps=steps, seed=seed),
    )
    save_model(network, {}, (CHUNK_FRAMES, len(OFFSETS), VAD_FEATURES), info, out)


def varied_examples(mixer: Mixer) -> Example:
    def example(rng: np.random.Generator) -> tuple[np.ndarray, int]:
        label = mixer.pick_label(rng, 0.46)
        picture = spectrogram(mixer.segment(label, rng))
        if rng.random() < 0.4:  # no single band may carry the decision
            band = rng.integers(len(picture))
            masked = picture[band : band + rng.integers(1, 16)]
            masked[:] = picture.mean(axis=0)
        return picture, mixer.classes.index(label)

    return example


def fit_classifier(
    network: mnasnet.MnasNet,
    example: Example,
    schedule: Schedule,
    checkpoint: Path,
    settings: object,
) -> None:
    def batch_loss(rng: np.random.Generator) -> Tensor:
        pictures, labels = zip(*(example(rng) for _ in range(BATCH)), strict=True)
        with mixed_precision():
            logits = network(to_device(np.stack(pictures)[:, None]))
        wanted = to_device(np.array(labels))
        return functional.cross_entropy(logits.float(), wanted, label_smoothing=0.03)

    fit(network, batch_loss, schedule, checkpoint, (network.layout, settings))


@torch.no_grad()
def _scores(network: mnasnet.MnasNet, sounds: Sequence[np.ndarray]) -> np.ndarray:
    pictures = np.stack([spectrogram(sound) for sound in sounds])[:, None]
    return network.predict(to_device(pictures)).cpu().numpy()


def train_classifier(
    clips: Sequence[Clip], validation: Sequence[Clip], vad: Model, steps: int, seed: int, out: Path
) -> None:
    """The whole network, then what pruning leaves of it, then that again on its own mistakes."""
    mixer = Mixer(clips)
    torch.manual_seed(seed)
    network = mnasnet.MnasNet(mnasnet.Layout.published(len(mixer.classes), stacked=True))
    for number, (stage, (share, rate)) in enumerate(_STAGES.items()):
        if stage == "pruned":
            network = prune(network)
        elif stage == "hard":
            mixer.concentrate(partial(_scores, network), seed)
        checkpoint = out.parent / "checkpoints" / f"{out.stem}-{stage}.pt"
        schedule = Schedule(max(1, round(share * steps)), rate, 0.05, seed + number)
        fit_classifier(network, varied_examples(mixer), schedule, checkpoint, fingerprint(clips))
    provenance = _provenance(network, clips, steps=steps, seed=seed)
    save_classifier(network, mixer.classes, {}, provenance, out)
    thresholds = choose_thresholds(vad, Classifier(out), validation)
    save_classifier(network, mixer.classes, thresholds, provenance, out)


def save_classifier(
    network: mnasnet.MnasNet,
    classes: Sequence[str],
    thresholds: dict[str, float],
    provenance: dict[str, Any],
    out: Path,
) -> None:
    info = ModelInfo(
        kind="sound",
        classes=list(classes),
        input="one 128x128 pig_audio.features.spectrogram",
        thresholds=thresholds,
        provenance=provenance,
    )
    save_model(network, asdict(network.layout), mnasnet.INPUT_SHAPE, info, out)


def choose_thresholds(
    vad: Model, classifier: Classifier, clips: Sequence[Clip]
) -> dict[str, float]:
    """For each alarm, the lowest score from 0.5 up that few of the validation noise clips reach."""
    verdicts = [
        [classifier.classify(one.samples) for one in segments_of(vad, clip.samples)]
        for clip in clips
        if clip.label == NOISE
    ]
    thresholds = {}
    for kind in sorted({"cough", "scream"} & set(map(sound_kind, classifier.classes))):
        worst = [
            max((v.score for v in own if sound_kind(v.label) == kind), default=0)
            for own in verdicts
        ]
        reached = np.quantile(worst or [0], 1 - _FALSE_ALARM_SHARE, method="higher")
        thresholds[kind] = round(float(np.clip(reached + 0.01, 0.5, 0.9)), 2)
    return thresholds


def _provenance(network: torch.nn.Module, clips: Sequence[Clip], **recipe: int) -> dict[str, Any]:
    clip_counts = Counter(clip.label for clip in clips)
    return {"parameters": count_parameters(network), "clips": clip_counts, "recipe": recipe}
