"""From counts to warnings. Plain logic, which takes time as an argument."""
