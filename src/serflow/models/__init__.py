"""Estimators. Only the modules in `networks` import Keras."""
