"""The C installation inside this package, and the commands that start its programs."""

import os
import signal
import sys
from pathlib import Path


def prefix() -> Path:
    """The folder that holds the C library's bin, include and lib."""
    return Path(__file__).absolute().parent


def _execute(name: str) -> None:
    # Python ignores these two, and every process of a job would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(prefix() / "bin" / name, [name, *sys.argv[1:]])


def run() -> None:
    _execute("gdashmem-run")


def info() -> None:
    _execute("gdashmem-info")
