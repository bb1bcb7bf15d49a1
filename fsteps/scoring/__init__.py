"""The selection methods' arithmetic. Nothing here knows of pandas or recipes."""
