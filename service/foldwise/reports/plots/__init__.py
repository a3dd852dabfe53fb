"""Pictures of arrays. matplotlib is imported only when the first is drawn."""
