"""Training and evaluating the posture detector."""
