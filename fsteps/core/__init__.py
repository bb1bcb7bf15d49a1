"""The engine: the working table, selectors, the step contract, and prep and bake over it."""
