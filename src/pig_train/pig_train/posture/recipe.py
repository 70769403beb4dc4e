"""The hyper-parameters of one training."""

from dataclasses import dataclass

from pig_train.posture.loss import Assignment
from pig_train.posture.network import Layout


@dataclass(frozen=True)
class Recipe:
    layout: Layout
    steps: int = 9000
    seed: int = 0
    assignment: Assignment = "aligned"
    learning_rate: float = 1.5e-3
    weight_decay: float = 0.04
    box_gain: float = 4.0
    posture_gain: float = 1.1
    zoom: float = 0.45
    paste_odds: float = 0.3
    muon: bool = False
