"""Tells the library where this interpreter has NVIDIA's wheels."""

import os
import sys

VARIABLE = "CONSTJIT_WHEELS"


def announce() -> None:
    """The library's own search needs an activated environment, and knows nothing of `sys.path`."""
    inherited = os.environ.get(VARIABLE, "")
    own = [os.path.abspath(at) for at in sys.path if os.path.isdir(os.path.join(at, "nvidia"))]
    folders = ":".join(dict.fromkeys(filter(None, own + inherited.split(":"))))
    if folders != inherited:
        os.environ[VARIABLE] = folders
