"""From bytes or JSON to a typed table, and back."""
