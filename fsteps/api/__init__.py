"""What users call: the two recipe types, and a method and a function for every step."""
