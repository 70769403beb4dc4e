"""The farmer's web pages."""
