"""Packs and unpacks whole Ethernet frames, since the CPU port has no network stack."""

import socket
import struct
from typing import NamedTuple

from approxsw.wire.constants import FIRST_SERVICE_PORT
from approxsw.wire.packet import Address, MalformedPacketError, Packet, pack, unpack

_ETHERNET = struct.Struct("!6s6sH")
_IPV4 = struct.Struct("!BBHHHBBH4s4s")
_UDP = struct.Struct("!HHHH")
_UDP_START = _ETHERNET.size + _IPV4.size
_DATAGRAM_START = _UDP_START + _UDP.size


class Station(NamedTuple):
    """One end of a frame."""

    mac: int
    address: Address


class Frame(NamedTuple):
    """An ApproxSW packet with its Ethernet, IP and UDP addresses."""

    source: Station
    destination: Station
    packet: Packet


# Nobody replies to the controller, so its address comes from a block reserved for examples.
CONTROLLER = Station(0x02_00_C0_00_02_01, ("192.0.2.1", FIRST_SERVICE_PORT))

# A master needs no route to the controller. It broadcasts, and the first switch diverts the packet.
TO_CONTROLLER: Address = ("255.255.255.255", FIRST_SERVICE_PORT)


def pack_frame(frame: Frame) -> bytes:
    """Returns a frame's bytes: the Ethernet, IPv4 and UDP headers, then the packet."""
    datagram = pack(frame.packet)
    source_ip, source_port = frame.source.address
    destination_ip, destination_port = frame.destination.address
    udp_bytes = _UDP.size + len(datagram)
    start = (0x45, 0, _IPV4.size + udp_bytes, 0, 0, 64, socket.IPPROTO_UDP)
    addresses = (socket.inet_aton(source_ip), socket.inet_aton(destination_ip))
    # A sum of 16-bit words with end-around carry is the whole number modulo 2^16 - 1.
    checksum = -int.from_bytes(_IPV4.pack(*start, 0, *addresses)) % 0xFFFF
    return (
        _ETHERNET.pack(frame.destination.mac.to_bytes(6), frame.source.mac.to_bytes(6), 0x0800)
        + _IPV4.pack(*start, checksum, *addresses)
        + _UDP.pack(source_port, destination_port, udp_bytes, 0)
        + datagram
    )


def unpack_frame(data: bytes) -> Frame:
    """Reads a frame that the switch has classified as ours, so its layers are known."""
    if len(data) < _DATAGRAM_START:
        raise MalformedPacketError("shorter than a UDP frame")
    destination_mac, source_mac, _ = _ETHERNET.unpack_from(data)
    source_ip, destination_ip = _IPV4.unpack_from(data, _ETHERNET.size)[-2:]
    source_port, destination_port, udp_bytes, _ = _UDP.unpack_from(data, _UDP_START)
    return Frame(
        Station(int.from_bytes(source_mac), (socket.inet_ntoa(source_ip), source_port)),
        Station(
            int.from_bytes(destination_mac), (socket.inet_ntoa(destination_ip), destination_port)
        ),
        unpack(data[_DATAGRAM_START : _UDP_START + udp_bytes]),
    )
