"""Which switch a job runs on, and how it is set up."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args

from approxsw.errors import ApproxSWError, InputError
from approxsw.pipeline.program import Program
from approxsw.runtime.daemons import admin
from approxsw.runtime.daemons.daemon import Daemon
from approxsw.topology.model import Target, Topology
from approxsw.wire.packet import Address

PathName = str | os.PathLike[str]
SwitchName = Literal["embedded", "bmv2", "sume"]
SWITCHES = get_args(SwitchName)


@dataclass(frozen=True)
class Deployment:
    switch: str = "embedded"
    topology: str | None = None
    pcap: Path | None = None
    program: Path | None = None
    policy: str | None = None

    @classmethod
    def of(
        cls,
        switch: str,
        topology: PathName | None,
        pcap: PathName | None,
        program: PathName | None,
        policy: str | None,
    ) -> Self:
        name = None if topology is None else os.fspath(topology)
        folder, source = (None if path is None else Path(path) for path in (pcap, program))
        return cls(switch.lower(), name, folder, source, policy)

    def __post_init__(self) -> None:
        if self.switch not in SWITCHES:
            raise InputError(
                f"--switch {self.switch} is unknown. Choose from {', '.join(SWITCHES)}"
            )
        if self.program is not None and self.switch != "bmv2":
            raise InputError(
                "--program needs --switch bmv2: the others have their program built in"
            )
        if self.pcap is not None and self.switch == "sume":
            raise InputError("a board cannot write --pcap. Run tcpdump on its hosts")

    @property
    def on_mininet(self) -> bool:
        return self.switch == "bmv2" or (self.switch == "embedded" and self.topology is not None)

    def make_pcap_folder(self) -> Path | None:
        if self.pcap is None:
            return None
        try:
            self.pcap.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.pcap).close()
        except OSError as error:
            raise InputError(f"cannot write captures in {self.pcap}: {error.strerror}") from None
        return self.pcap.absolute()


class Gateway(NamedTuple):
    address: Address
    port: int
    token: int


@dataclass(frozen=True)
class SwitchSetup:
    """For the embedded switch's process. Ports are loopback hosts or network interfaces."""

    target: Target
    pcap: Path | None
    loopback_hosts: Mapping[int, str] = field(default_factory=dict)
    interfaces: Mapping[int, str] = field(default_factory=dict)
    gateway: Gateway | None = None


@dataclass(frozen=True)
class ControllerSetup:
    topology: Topology
    targets: Sequence[Target]
    program: Program | None = None
    policy: str | None = None
    push: bool = False
    election_id: int | None = None
    outlive_rejections: bool = False
    """Whether to read a switch anew after it has rejected a write, rather than end."""
    board: bool = False
    """The target is a NetFPGA-SUME."""


class EmbeddedSwitch(Daemon):
    def __init__(self, name: str, logs: Path) -> None:
        title = f"the embedded switch {name}"
        super().__init__(title, "approxsw.runtime.daemons.switch_daemon", logs / f"{name}.log")


class ControllerProcess(Daemon):
    def __init__(self, logs: Path) -> None:
        module = "approxsw.runtime.daemons.controller_daemon"
        super().__init__("the controller", module, logs / "the-controller.log")

    def close(self) -> None:
        super().close()
        with suppress(ApproxSWError):
            admin.socket_path(self.handle.pid).unlink(missing_ok=True)
