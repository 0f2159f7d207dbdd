"""Calls a function in a process of its own, whose memory and whose death are its own too.

multiprocessing would run the caller's script again in each child, and lose a whole pool with one.
"""

import _thread
import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from typing import cast

from semidual.core.errors import SemidualError


def call_apart[Result](function: Callable[[], Result], check: Callable[[], None]) -> Result:
    """`check` is called while it runs, and stops it by raising."""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    environment = os.environ | threads | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    command = [sys.executable, "-P", "-m", __name__]
    with tempfile.TemporaryFile() as answer:
        with (
            contextlib.suppress(BrokenPipeError),
            subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=answer,
                env=environment,
                start_new_session=True,  # Ctrl-C reaches it only as the end of its input.
            ) as process,
        ):
            assert process.stdin
            pickle.dump(function, process.stdin)
            process.stdin.flush()
            while process.poll() is None:
                check()
                time.sleep(0.05)
        if process.wait():
            raise SemidualError(
                f"Its process ended with status {process.returncode}, most likely killed for lack "
                "of memory. Try fewer `workers`."
            )
        answer.seek(0)
        return cast(Result, pickle.load(answer))


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    _thread.interrupt_main()


def _main() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # The parent may ignore it.
    with contextlib.redirect_stdout(sys.stderr):
        function = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_stop_with_parent, daemon=True).start()
        result = function()
    pickle.dump(result, sys.stdout.buffer)


if __name__ == "__main__":
    try:
        _main()
    except KeyboardInterrupt, EOFError:  # The parent has gone.
        sys.exit(1)
