"""Linear and logistic models, and their solvers."""
