// Thins out a job's Map output under overload, on the switch where it enters the network.
//
// A packet that loses its draw goes on without its payload, as a shed notice. So it is acknowledged
// and not resent, later stages still see its task's progress, and the reducer can count what is
// missing. A packet that wins is stamped with the chance that it had, which lets sums be scaled back.

#define FLAG(name) hdr.approxsw.flags[FLAG_##name##_BIT:FLAG_##name##_BIT]

control Shedding(inout headers_t hdr, inout metadata_t meta) {
    // Two cells a job: what its senders offer for the first time, without a backlog and with one.
    @name(".offered") counter(2 * SHED_SLOTS, CounterType.packets_and_bytes) offered;

    bit<32> a = 0;
    bit<32> b = 0;
    bit<32> c = 0;
    bit<32> d = 0;
    bit<8>  cells = 0;
    bit<16> chance = 0;

    @name(".thin")
    action thin(bit<8> slot, bit<32> seed, bit<16> keep) {
        a = seed;
        b = hdr.approxsw.attempt ++ hdr.approxsw.reducer ++ hdr.approxsw.task;
        c = hdr.approxsw.sequence;
        d = 0x7F4A7C15;
        cells = slot;
        chance = keep;
    }

    action mix() {
        QUARTER_ROUND(a, b, c, d)
    }

    action shed() {
        FLAG(SHED) = 1;
        hdr.approxsw.payload_bytes = 0;
        hdr.udp.length = UDP_BYTES + HEADER_BYTES;
        hdr.ipv4.total_length = IPV4_BYTES + UDP_BYTES + HEADER_BYTES;
        meta.shed = 1;
    }

    @name(".shed_jobs")
    table shed_jobs {
        key = { hdr.approxsw.job: exact @name("job"); }
        actions = { thin; @defaultonly NoAction; }
        const default_action = NoAction();
        size = SHED_SLOTS;
    }

    @name(".host_port")
    action host_port() {}

    // A packet from another switch has had its draw.
    @name(".host_ports")
    table host_ports {
        key = { meta.ingress_port: exact @name("port"); }
        actions = { host_port; @defaultonly NoAction; }
        const default_action = NoAction();
        size = 256;
    }

    apply {
        if ((meta.outcome == OUTCOME_MAP_OUTPUT || meta.outcome == OUTCOME_RELAYED)
                && hdr.approxsw.kind == KIND_MAP_OUTPUT) {
            if (shed_jobs.apply().hit) {
                if (host_ports.apply().hit) {
                    if (FLAG(RESENT) == 0) {
                        offered.count((bit<32>)(cells ++ FLAG(BACKLOGGED)));
                    }
                    // The other parts of a long record would be of no use without this one.
                    if (chance < 1 << DRAW_BITS && FLAG(FRAGMENT) == 0) {
                        hdr.approxsw.donor = chance;
                        hdr.udp.checksum = 0;
                        mix();
                        mix();
                        mix();
                        if ((bit<16>)(bit<DRAW_BITS>)a >= chance) {
                            shed();
                        }
                    }
                }
            }
        }
    }
}
