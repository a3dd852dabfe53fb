"""The kinds of run: each checks its request, yields tasks and combines their results."""
