"""Child processes that never outlive their parent."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

PR_SET_PDEATHSIG = 1
_libc = ctypes.CDLL(None)

Process = subprocess.Popen[bytes]


def die_with_parent(signal_number: int = signal.SIGKILL) -> None:
    if sys.platform == "linux":
        _libc.prctl(PR_SET_PDEATHSIG, signal_number)


def spawn(command: Sequence[str], *, stop_signal: int = signal.SIGTERM, **options: Any) -> Process:
    """In a process group of its own, so that Ctrl-C reaches the parent alone, which stops its children in order."""
    return subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        process_group=0,
        preexec_fn=lambda: die_with_parent(stop_signal),
        **options,
    )


def stop(processes: Sequence[Process], *, stop_signal: int = signal.SIGTERM, patience: float = 10) -> None:
    for process in processes:
        process.send_signal(stop_signal)
    for process in processes:
        try:
            process.wait(patience)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
