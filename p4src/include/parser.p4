// Parsing never rejects: what is not ours is still switched, and SDNet would not drop it anyway.

parser Parse(packet_in packet, out headers_t hdr) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) {
            ETHERTYPE_IPV4: ipv4;
            default:        accept;
        }
    }

    // The UDP header is elsewhere in a packet with options, and absent from a later fragment.
    state ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.ihl, hdr.ipv4.fragment_offset, hdr.ipv4.protocol) {
            (5, 0, PROTOCOL_UDP): udp;
            default:              accept;
        }
    }

    state udp {
        packet.extract(hdr.udp);
        transition select(hdr.udp.source_port, hdr.udp.destination_port) {
            (_, FIRST_SERVICE_PORT &&& SERVICE_PORT_MASK): approxsw;
            (FIRST_SERVICE_PORT &&& SERVICE_PORT_MASK, _): approxsw;
            default:                                       accept;
        }
    }

    state approxsw {
        packet.extract(hdr.approxsw);
        transition select(hdr.approxsw.kind) {
            KIND_PROBE: probe;
            default:    accept;
        }
    }

    state probe {
        packet.extract(hdr.probe);
        transition accept;
    }
}

control Deparse(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr.ethernet);
        packet.emit(hdr.ipv4);
        packet.emit(hdr.udp);
        packet.emit(hdr.approxsw);
        packet.emit(hdr.probe);
        packet.emit(hdr.page);
    }
}
