"""The Dask task. It lends the job a process of ours for one attempt."""

from collections.abc import Callable
from typing import Any


def make_task(invitation: dict[str, Any]) -> Callable[[], str | None]:
    """Returns the task as a closure, which travels by value, so it loads without our package."""

    def task() -> str | None:
        """Returns what is wrong, if no helper can work here."""
        import json
        import os
        import socket
        import subprocess
        import sys
        import tempfile
        import threading
        from contextlib import suppress

        import distributed
        import psutil

        worker = distributed.get_worker()
        jobs = vars(worker).setdefault("approxsw_helpers", {})
        idle = jobs.setdefault(invitation["secret"], [])

        def reap(process: subprocess.Popen[bytes], line: Any) -> None:
            # Until it is reaped, its id cannot be given to another session.
            if (end := os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)) and end.si_status:
                for pid in psutil.pids():
                    with suppress(OSError):
                        if os.getsid(pid) == process.pid:
                            os.kill(pid, 9)
            process.wait()
            with suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)
            with suppress(ValueError):
                idle.remove(line)
            if not idle:
                jobs.pop(invitation["secret"], None)

        def start_helper() -> Any:
            line, inside = socket.socketpair()
            with inside, tempfile.TemporaryFile() as log:
                command = [sys.executable, "-P", "-m", "approxsw.runtime.engines.dask.worker_main"]
                process = subprocess.Popen(
                    command, stdin=inside.fileno(), stdout=log, stderr=log, start_new_session=True
                )
                threading.Thread(target=reap, args=(process, line), daemon=True).start()
                with suppress(OSError):
                    line.sendall(json.dumps({**invitation, "path": sys.path}).encode() + b"\n")
                    if line.recv(1):
                        return line
                log.seek(0)
                raise ChildProcessError(log.read()[-2000:].decode(errors="replace").strip())

        try:
            try:
                line = idle.pop()
                line.sendall(b"G")
            except (IndexError, OSError):
                line = start_helper()
            while (word := line.recv(1)) == b"S":
                distributed.secede()
            if word:
                jobs.setdefault(invitation["secret"], idle).append(line)
        except ChildProcessError as error:
            who = f"the Dask worker at {worker.address}"
            return f"{who}\n{sys.executable}\n{error}" if str(error) else None
        except ConnectionError:
            pass  # The helper has died, and the master runs its task again.
        return None

    return task
