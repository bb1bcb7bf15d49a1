"""Cross-validating a recipe and a model."""
