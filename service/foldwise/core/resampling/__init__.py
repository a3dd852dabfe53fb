"""Views of a table, and the splits that make them."""
