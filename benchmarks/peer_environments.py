"""Installs each peer into an environment of its own."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from uv import find_uv_bin

# For a peer that has no build for kikime's own Python.
LAST_PYTHON = {"bytewax_flow": "3.12"}


def peer_python(name: str, requirements: Sequence[str]) -> Path:
    folder = Path(__file__).parent / ".peers" / name
    python, installed = folder / "bin" / "python", folder / "installed"
    if not installed.exists() or installed.read_text().split() != list(requirements):
        uv, version = find_uv_bin(), LAST_PYTHON.get(name, sys.executable)
        subprocess.run([uv, "venv", "--quiet", "--clear", "--python", version, folder], check=True)
        subprocess.run([uv, "pip", "install", "--quiet", "--python", python, *requirements], check=True)
        installed.write_text("\n".join(requirements))
    return python
