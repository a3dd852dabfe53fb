"""Encoding, imputation and scaling, learnt from training rows alone."""
