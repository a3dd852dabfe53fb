"""Searches over a space of parameters. `plan.Plan` is the way in."""
