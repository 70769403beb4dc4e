"""The sub-commands that pig_train adds to `pig-monitor`. Torch is imported only once one runs."""
