"""The `epigrid` command, which `python -m epigrid` starts too."""

import signal
import sys

from . import _native


def main() -> int:
    # The command sees to Ctrl-C itself. Python's handler would add a traceback once it had.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # With -P, no file in a job's folder can stand in for a module.
    return _native.main([sys.executable, "-P", "-m", "epigrid"], ["epigrid", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
