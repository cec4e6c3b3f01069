"""Fail if the source has more untyped or private couplings than it did. `make lint` runs this."""

import ast
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "src" / "pseudocount"
#: Lower these when a change allows it. Never raise them.
MOST_ANY, MOST_PRIVATE = 385, 40


def uses_of_any():
    trees = (ast.parse(path.read_text("utf-8")) for path in SOURCE.rglob("*.py"))
    return sum(isinstance(n, ast.Name) and n.id == "Any" for tree in trees for n in ast.walk(tree))


def uses_of_private_names():
    """By ruff's rule SLF001. The distributions share their private methods with each other."""
    rule = ["--select", "SLF001", "--ignore-noqa", "--exit-zero", "--output-format", "concise"]
    command = [sys.executable, "-m", "ruff", "check", *rule, "--exclude", "distributions", SOURCE]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.count(
        "SLF001"
    )


if __name__ == "__main__":
    found = uses_of_any(), uses_of_private_names()
    print(f"{found[0]} uses of Any (at most {MOST_ANY})")
    print(f"{found[1]} uses of another object's private name (at most {MOST_PRIVATE})")
    sys.exit(found[0] > MOST_ANY or found[1] > MOST_PRIVATE)
