// Silences tasks that the master has closed by proxy (the paper's Section III-B2). Their output is
// dropped, and a heartbeat returns to its worker as the order to terminate.

control Closing(inout headers_t hdr, inout metadata_t meta) {
    @name(".discard")
    action discard() {
        meta.outcome = OUTCOME_LATE_OUTPUT;
        meta.route = ROUTE_DROP;
    }

    action terminate() {
        bit<48> mac = hdr.ethernet.source;
        hdr.ethernet.source = hdr.ethernet.destination;
        hdr.ethernet.destination = mac;

        // A swap leaves the IPv4 checksum as it was.
        bit<32> address = hdr.ipv4.source;
        hdr.ipv4.source = hdr.ipv4.destination;
        hdr.ipv4.destination = address;

        bit<16> udp_port = hdr.udp.source_port;
        hdr.udp.source_port = hdr.udp.destination_port;
        hdr.udp.destination_port = udp_port;
        hdr.udp.checksum = 0;

        hdr.approxsw.kind = KIND_TERMINATE;
        meta.outcome = OUTCOME_TERMINATED;
        meta.route = ROUTE_BY_ADDRESS;
    }

    // Keyed by task rather than slot, since a straggler can outlive its bank.
    @name(".closed_tasks")
    table closed_tasks {
        key = {
            hdr.approxsw.job:  exact @name("job");
            hdr.approxsw.task: exact @name("task");
        }
        actions = { discard; @defaultonly NoAction; }
        const default_action = NoAction();
        size = CLOSED_TASKS;
    }

    apply {
        if (meta.outcome == OUTCOME_RELAYED && hdr.approxsw.kind <= KIND_COMPLETION) {
            if (closed_tasks.apply().hit) {
                if (hdr.approxsw.kind == KIND_HEARTBEAT) {
                    terminate();
                }
            }
        }
    }
}
