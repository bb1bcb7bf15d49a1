"""The small language of `step_mutate` and `step_filter`. Its text is parsed, and never run as Python."""
