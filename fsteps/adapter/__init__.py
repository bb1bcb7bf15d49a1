"""Recipes as scikit-learn estimators."""
