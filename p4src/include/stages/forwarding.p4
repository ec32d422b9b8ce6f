// Ordinary L2 switching. Broadcasts, ARP requests among them, and unknown addresses are flooded.

control Forwarding(in headers_t hdr, inout metadata_t meta) {
    @name(".forward")
    action forward(port_number_t port) {
        meta.route = ROUTE_PORT;
        meta.egress_port = port;
    }

    @name(".hosts")
    table hosts {
        key = { hdr.ethernet.destination: exact @name("mac"); }
        actions = { forward; @defaultonly NoAction; }
        const default_action = NoAction();
        size = HOSTS;
    }

    apply {
        if (!hdr.ethernet.isValid()) {
            meta.outcome = OUTCOME_MALFORMED;
            meta.route = ROUTE_DROP;
        } else if (meta.route == ROUTE_BY_ADDRESS) {
            if (hosts.apply().hit) {
                if (meta.egress_port == meta.ingress_port && meta.outcome != OUTCOME_TERMINATED) {
                    meta.outcome = OUTCOME_FILTERED;
                    meta.route = ROUTE_DROP;
                }
            } else {
                meta.route = ROUTE_FLOOD;
                if (meta.outcome == OUTCOME_FORWARDED) {
                    meta.outcome = OUTCOME_FLOODED;
                }
            }
        }
    }
}
