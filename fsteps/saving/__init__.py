"""Saved recipes: the archive, its records, and the migrations between formats."""
