"""What every layer needs to run: errors, threads, compilation and optional libraries."""
