"""Test packets, built with scapy. Workers are on ports 2 and 3, and the reducer on port 4."""

import struct

from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from approxsw.pipeline.entities import Entry, Group, Replica
from approxsw.wire.layers import ApproxSW, Probe
from tests.support.rig import CPU, host_mac

JOB = 0xFEDC_BA98_7654_3210
SERVICE_PORT = 0x6A07
WORKER, REDUCER = 2, 4


def udp(source=WORKER, destination=REDUCER, sport=40000, dport=SERVICE_PORT):
    ether = Ether(src=host_mac(source), dst=host_mac(destination))
    return (
        ether
        / IP(src=f"10.0.0.{source}", dst=f"10.0.0.{destination}")
        / UDP(sport=sport, dport=dport)
    )


def message(kind, payload=b"", **fields):
    return udp() / ApproxSW(kind=kind, **{"job": JOB, **fields}) / payload


def output(task, payload=b"word\t1\n", **fields):
    return message("MAP_OUTPUT", payload, task=task, **fields)


def keyed(task, key_hash, **fields):
    return output(task, flags="KEYED", key_hash=key_hash, **fields)


def ack(task, **fields):
    back = udp(REDUCER, WORKER, sport=SERVICE_PORT, dport=40000)
    return back / ApproxSW(kind="ACK", job=JOB, task=task, **fields)


def probe(store, page, clear=0):
    return udp() / ApproxSW(kind="PROBE", sequence=77) / Probe(store=store, page=page, clear=clear)


def read_page(rig, store, page, clear=0):
    [answer] = rig.exchange(CPU, probe(store, page, clear))[CPU]
    return answer[-rig.page_bytes :]


def read_slot(rig, bank, slot):
    """A slot's two progress words."""
    page, place = divmod(rig.slots * bank + slot, rig.page_bytes // 16)
    return struct.unpack_from("!QQ", read_page(rig, "PROGRESS", page), 16 * place)


def read_row(rig, bank, slot):
    """A slot's similarity counts."""
    page, offset = divmod((rig.slots * bank + slot) * rig.slots * 2, rig.page_bytes)
    return struct.unpack_from(f"!{rig.slots}H", read_page(rig, "SIMILARITY", page), offset)


def watch(bank, group=0, generation=1, job=JOB):
    return Entry("banks", (job, group), "watch", (bank, generation))


def shedding(keep, seed=0, slot=1, ports=(WORKER,)):
    return [
        *(Entry("host_ports", (port,), "host_port") for port in ports),
        Entry("shed_jobs", (JOB,), "thin", (slot, seed, round(keep * 32768))),
    ]


def lanes(bank, stragglers, port=REDUCER):
    """`stragglers` maps each lane in use to its task."""
    replicas = [Replica(port, 0), *(Replica(port, lane + 1) for lane in stragglers)]
    return [
        Group((bank + 1) * 256 + port, frozenset(replicas)),
        *(Entry("lanes", (bank, lane), "stand_in", (task,)) for lane, task in stragglers.items()),
    ]


def donor(task, probabilities, seed=0):
    words = [0, 0]
    for lane, probability in probabilities.items():
        words[lane // 4] |= round(probability * 32768) << 16 * (lane % 4)
    return Entry("donors", (JOB, task), "donate", (seed, *words))
