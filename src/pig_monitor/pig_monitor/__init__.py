"""Statistics, alerts, the dashboard and the command line."""
