"""Scores and tests of one column at a time."""
