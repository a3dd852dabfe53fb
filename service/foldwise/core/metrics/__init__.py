"""Every metric, in one catalogue."""
