"""Finding pigs and their postures in pictures."""
