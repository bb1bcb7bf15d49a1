"""The shapes that preprocessing steps come in. A step picks one and fills in the arithmetic."""
