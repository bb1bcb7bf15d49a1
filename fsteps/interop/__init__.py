"""fsteps beside other libraries: scikit-learn, other kinds of frame, and saved files."""
