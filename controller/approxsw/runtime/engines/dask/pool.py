"""Keeps as many tickets with Dask as the job can use."""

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
from approxsw.runtime.engines.pool import Welcome
from approxsw.runtime.engines.remote.listener import Listener
from approxsw.runtime.engines.remote.pool import RemotePool

log = logging.getLogger(__name__)


class DaskPool(RemotePool):
    """A ticket names no task. The master picks one as it starts, so a backup can jump the queue."""

    def __init__(
        self,
        client: Any,
        addresses: Addresses,
        places: int,
        spares: int,
        welcome: Welcome,
        selector: selectors.BaseSelector,
    ) -> None:
        super().__init__()
        secret = secrets.token_hex(32)
        self._listener = Listener(
            addresses.listen,
            welcome,
            secret.encode(),
            selector,
            lambda worker, _: self.give_back(worker),
            _dumps,
        )
        master = addresses.advertised(self._listener.port)
        self._ticket = make_task({"master": master, "secret": secret})
        if not client.nthreads():
            log.info("waiting for a worker to join the Dask cluster")
        self._client = client
        self._places = places
        self._spares = spares
        self._tickets: set[Any] = set()

    @property
    def places(self) -> int:
        return self._places

    def expect(self, running: int, waiting: int) -> None:
        wanted = running + min(waiting, self._places) + self._spares - len(self._tickets)
        if wanted <= 0:
            return
        if self._client.status != "running":
            raise _scheduler_gone()
        for _ in range(wanted):
            key = f"approxsw-{secrets.token_hex(16)}"
            self._tickets.add(ticket := self._client.submit(self._ticket, key=key, pure=False))
            ticket.add_done_callback(self._on_return)

    def close(self) -> None:
        for ticket in self._tickets:
            with suppress(OSError):
                ticket.release()
        self._listener.close()

    def _on_return(self, ticket: Any) -> None:
        """On a thread of Dask's."""
        problem = None
        try:
            problem = ticket.result() if ticket.status in ("finished", "error") else None
        except (KilledWorker, CancelledError):
            pass  # A ticket that has died with its workers is simply replaced.
        except Exception as error:  # Such as another Python's failure to load the ticket.
            problem = f"a Dask worker\npython\n{error!r}"
        self._listener.hand_over(partial(self._take_back, ticket, problem))

    def _take_back(self, ticket: Any, problem: str | None) -> None:
        self._tickets.discard(ticket)
        if ticket.status == "cancelled":
            raise _scheduler_gone()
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


def _scheduler_gone() -> JobError:
    return JobError("Dask's scheduler has gone, or has cancelled the job's tasks")
