"""Holds a process to a share of one core, as Lambda holds a function that has little memory."""

import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from function import cpu_seconds

LOOK_EVERY_SECONDS = 0.002
# A stop lasts this much longer than the overdraft needs, so that the process runs in slices of a few milliseconds.
PERIOD_SECONDS = 0.02


@contextmanager
def held_to(share: float, process: subprocess.Popen[bytes]) -> Iterator[None]:
    """Stops the process whenever it has used more than its share of the time since the block began."""
    began, cpu_before = time.perf_counter(), cpu_seconds(process)
    is_over = threading.Event()

    def hold() -> None:
        while not is_over.wait(LOOK_EVERY_SECONDS):
            earned_at = began + (cpu_seconds(process) - cpu_before) / share
            overdraft = earned_at - time.perf_counter()
            if overdraft > 0:
                process.send_signal(signal.SIGSTOP)
                time.sleep(overdraft + PERIOD_SECONDS)
                process.send_signal(signal.SIGCONT)

    holder = threading.Thread(target=hold)
    holder.start()
    try:
        yield
    finally:
        is_over.set()
        holder.join()
