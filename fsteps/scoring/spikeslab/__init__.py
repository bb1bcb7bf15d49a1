"""Bayesian selection in an additive model."""
