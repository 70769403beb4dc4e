"""The sub-commands of `pig-monitor`. Each imports what it needs when it runs, to start fast."""
