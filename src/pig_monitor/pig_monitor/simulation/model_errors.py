"""The shipped models' measured errors, which `bench alerts` puts between the pigs and the rules.

Refresh them from the model cards whenever the weights change.
"""

from typing import NamedTuple


class ModelErrors(NamedTuple):
    coughs_found: float
    noises_as_coughs: float
    grunts_as_coughs: float
    pigs_found: float
    posture_right: float
    sitting_right: float


SHIPPED = ModelErrors(
    # docs/sound-model.md, "Accuracy"
    coughs_found=29 / 30,  # in barn-mix.flac
    noises_as_coughs=5 / 132,  # noise clips that raise a cough or a scream
    grunts_as_coughs=1 / 6,  # likewise
    # docs/posture-model.md, "Accuracy", the worse room of each row
    pigs_found=0.842,  # F1 at the default score
    posture_right=0.817,  # lying against upright, balanced accuracy
    sitting_right=0.53,  # F1 on the test crops
)
PERFECT = ModelErrors(1, 0, 0, 1, 1, 1)
