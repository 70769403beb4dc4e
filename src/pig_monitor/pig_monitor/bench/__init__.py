"""The measurements of `pig-monitor bench`. Each yields lines for people to read."""
