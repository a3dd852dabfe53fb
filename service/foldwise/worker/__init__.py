"""Claims runs, drives their generators and executes their tasks."""
