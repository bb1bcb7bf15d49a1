"""Linear models of all the columns together."""
