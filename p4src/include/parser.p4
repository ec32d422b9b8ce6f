// The parser's states, for each target to include in its own. SDNet is not known to take
// sub-parsers, or masks and tuples in a select, and it would not drop what a parser rejects.

state ethernet {
    packet.extract(hdr.ethernet);
    transition select(hdr.ethernet.ether_type) {
        ETHERTYPE_IPV4: ipv4;
        default:        accept;
    }
}

// The UDP header is elsewhere in a packet with options, and absent from a later fragment.
state ipv4 {
    packet.extract(hdr.ipv4);
    transition select(hdr.ipv4.ihl ++ hdr.ipv4.fragment_offset ++ hdr.ipv4.protocol) {
        PLAIN_UDP: udp;
        default:   accept;
    }
}

state udp {
    packet.extract(hdr.udp);
    transition select(hdr.udp.destination_port[15:8]) {
        SERVICE_PORTS: approxsw;
        default:       udp_source;
    }
}

state udp_source {
    transition select(hdr.udp.source_port[15:8]) {
        SERVICE_PORTS: approxsw;
        default:       accept;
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
