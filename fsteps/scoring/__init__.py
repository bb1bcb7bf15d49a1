"""The numerics: arrays in, arrays out. Nothing here knows of pandas or recipes."""
