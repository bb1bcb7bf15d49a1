"""Recipes before and after prep, as users hold them."""
