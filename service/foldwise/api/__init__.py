"""The HTTP layer: thin routes, and problem details on every error."""
