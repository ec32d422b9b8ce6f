"""Keeps as many tasks submitted to Dask as the job can use."""

import logging
import pickle
import secrets
import selectors
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import Any

import cloudpickle
from distributed import KilledWorker

import approxsw
from approxsw.errors import InputError, JobError
from approxsw.options.placement import Addresses
from approxsw.runtime.engines.dask.task import make_task
from approxsw.runtime.engines.pool import Pool, Welcome, Worker
from approxsw.runtime.engines.remote.pool import Listener

_SCHEDULER_GONE = "Dask's scheduler has gone, or has cancelled the job's tasks"
# A session that is killed says no farewell, so its fork servers also end when idle for this long.
_WARM_SECONDS = 600

log = logging.getLogger(__name__)


class DaskPool(Pool):
    """Workers lent by Dask tasks. The master picks each one's attempt, so backups can go first."""

    def __init__(
        self,
        client: Any,
        addresses: Addresses,
        places: int,
        spares: int,
        session: str | None,
        welcome: Welcome,
        selector: selectors.BaseSelector,
    ) -> None:
        super().__init__(places)
        secret = secrets.token_hex(32)
        key = secret.encode()
        self._listener = Listener(addresses.listen, welcome, key, selector, self._admit, _dumps)
        master = addresses.advertised(self._listener.port)
        server = (session, _WARM_SECONDS) if session else (secret, 0)
        self._function = make_task({"master": master, "secret": secret, "fork_server": server})
        if not client.nthreads():
            log.info("waiting for a worker to join the Dask cluster")
        self._client = client
        self._spares = spares
        self._futures: set[Any] = set()

    def expect(self, running: int, waiting: int) -> None:
        wanted = running + min(waiting, self.places) + self._spares - len(self._futures)
        if wanted <= 0:
            return
        if self._client.status != "running":
            raise JobError(_SCHEDULER_GONE)
        for _ in range(wanted):
            key = f"approxsw-{secrets.token_hex(16)}"
            self._futures.add(future := self._client.submit(self._function, key=key, pure=False))
            future.add_done_callback(self._on_return)

    def close(self) -> None:
        for future in self._futures:
            with suppress(OSError):
                future.release()
        self._listener.close()

    def _admit(self, worker: Worker, _: object) -> None:
        self.give_back(worker)

    def _on_return(self, future: Any) -> None:
        """Passes a finished Dask task from Dask's thread to the master's."""
        problem = None
        try:
            problem = future.result() if future.status in ("finished", "error") else None
        except (KilledWorker, CancelledError):
            pass  # A task that has died with its workers is simply replaced.
        except Exception as error:  # Such as another Python's failure to load the task.
            problem = f"a Dask worker\npython\n{error!r}"
        self._listener.hand_over(partial(self._take_back, future, problem))

    def _take_back(self, future: Any, problem: str | None) -> None:
        self._futures.discard(future)
        if future.status == "cancelled":
            raise JobError(_SCHEDULER_GONE)
        if problem:
            worker, python, said = problem.split("\n", 2)
            if "No module named" in said and "approxsw" in said.splitlines()[-1]:
                said = (
                    f"it lacks ApproxSW {approxsw.__version__}. On every worker, run "
                    f"{python} -m pip install with the path of this release's wheel or checkout"
                )
            raise JobError(f"{worker} cannot run tasks: {said}")


def _dumps(welcome: object) -> bytes:
    try:
        pickled: bytes = cloudpickle.dumps(welcome)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"the mapper function cannot be sent to Dask's workers: {error}") from None
    return pickled
