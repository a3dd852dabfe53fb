"""From predictions as a request gives them to a Report."""
