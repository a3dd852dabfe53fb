"""Foldwise: how good is this model, how sure are we, and is it better than that one?"""

__version__ = "0.1.0"
