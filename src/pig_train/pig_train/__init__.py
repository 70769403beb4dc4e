"""Networks, training, pruning, export and evaluation. The only package that imports torch."""
