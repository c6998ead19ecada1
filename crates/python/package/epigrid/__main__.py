"""The `epigrid` command, which `python -m epigrid` starts too."""

import signal
import sys

from . import _native


def main() -> int:
    # The command handles Ctrl-C itself. Python's default handler would print a traceback afterwards.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Job scripts use -P, so that a file in the job's working directory cannot shadow a module.
    return _native.main([sys.executable, "-P", "-m", "epigrid"], ["epigrid", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
