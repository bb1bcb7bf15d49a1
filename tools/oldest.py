"""Print pip constraints that hold each dependency of the library to its lower bound."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in (*project["dependencies"], *extras["plot"], *extras["polars"]):
    name, least = requirement.split(">=")
    print(f"{name}=={least}.*")
