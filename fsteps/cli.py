"""The `fsteps` command."""

import argparse
import sys
from pathlib import Path

from fsteps.app import dashboard
from fsteps.runtime.errors import FstepsError


def main() -> None:
    parser = argparse.ArgumentParser(prog="fsteps")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    command = commands.add_parser("dashboard", help="open the UBayFS dashboard in a browser")
    command.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="a CSV, TSV, Excel or Parquet file"
    )
    command.add_argument(
        "--port", type=int, default=0, metavar="N", help="by default, any free port"
    )
    command.add_argument("--no-browser", action="store_true", help="only print the address")
    arguments = parser.parse_args()
    try:
        dashboard(arguments.file, port=arguments.port, browser=not arguments.no_browser)
    except FstepsError as error:
        sys.exit(f"fsteps: {error}")
