"""Detects a forked process. The package imports this module at once, to record the id of the importing process."""

import os
import sys

_IMPORTING_PID = os.getpid()


def may_be_forked() -> bool:
    multiprocessing = sys.modules.get("multiprocessing")
    return os.getpid() != _IMPORTING_PID or bool(multiprocessing and multiprocessing.parent_process())
