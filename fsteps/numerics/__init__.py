"""Arithmetic that preprocessing and scoring share: arrays in, arrays out."""
