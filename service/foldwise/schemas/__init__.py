"""The HTTP contract, in Pydantic."""
