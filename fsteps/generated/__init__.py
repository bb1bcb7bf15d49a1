"""Written by tools/generate_api.py from the steps' declarations. Do not edit."""
