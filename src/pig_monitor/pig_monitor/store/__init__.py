"""The barn's record, in SQLite."""
