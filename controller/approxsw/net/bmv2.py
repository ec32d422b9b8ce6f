"""How to start `simple_switch_grpc`."""

from collections.abc import Mapping
from pathlib import Path

from approxsw.net.requirements import BMV2_PROGRAM
from approxsw.topology.model import Target
from approxsw.wire.constants import CPU_PORT


def command(target: Target, interfaces: Mapping[int, str], pcap: Path | None = None) -> list[str]:
    """Returns BMv2's command line. It starts without a program, and the controller pushes one."""
    options = ["--no-p4", "--device-id", str(target.device_id)]
    for port, interface in interfaces.items():
        options += ["--interface", f"{port}@{interface}"]
    if pcap is not None:
        options.append(f"--pcap={pcap}")
    grpc_options = ["--cpu-port", str(CPU_PORT), "--grpc-server-addr", target.address]
    return [BMV2_PROGRAM, *options, "--", *grpc_options]
