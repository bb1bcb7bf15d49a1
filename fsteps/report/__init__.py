"""Recipes and their results as text, HTML and plots."""
