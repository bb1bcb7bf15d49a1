"""Tables of other libraries in, and the same kind out."""
