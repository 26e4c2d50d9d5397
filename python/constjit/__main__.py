"""`python -m constjit` runs the `constjit` command that is inside the package."""

import os
import sys

from . import _core, _wheels

if __name__ == "__main__":
    _wheels.announce()
    command = os.path.join(os.path.dirname(_core.__file__), "constjit")
    os.execv(command, [command, *sys.argv[1:]])
