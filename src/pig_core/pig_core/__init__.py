"""What the pig_monitor packages share."""
