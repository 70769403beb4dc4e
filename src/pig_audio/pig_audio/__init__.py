"""Finding and naming the sounds of a barn."""
