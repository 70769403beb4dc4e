"""Training and evaluating the sound detector and classifier."""
