"""Decision trees for classes and for numbers."""
