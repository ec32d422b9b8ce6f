// Finds a task's slot. The controller lends a bank to a group of consecutive tasks, so a packet
// supplies only the low bits of an index, and no job can reach another's state.

control Admission(in headers_t hdr, inout metadata_t meta) {
    bit<16> group;

    @name(".watch")
    action watch(bit<8> bank, bit<32> generation) {
        meta.bank = bank & BANK_MASK;
        meta.generation = generation;
        meta.slot = (slot_t)hdr.approxsw.task;
    }

    @name(".banks")
    table banks {
        key = {
            hdr.approxsw.job: exact @name("job");
            group:            exact @name("group");
        }
        actions = { watch; @defaultonly NoAction; }
        const default_action = NoAction();
        size = 64;
    }

    apply {
        // A slot follows one running total, so later attempts pass unwatched.
        if (meta.outcome == OUTCOME_RELAYED
                && hdr.approxsw.kind <= KIND_ACK
                && hdr.approxsw.attempt == 0) {
            group = hdr.approxsw.task >> SLOT_BITS;
            if (banks.apply().hit) {
                if (hdr.approxsw.kind == KIND_MAP_OUTPUT) {
                    meta.outcome = OUTCOME_MAP_OUTPUT;
                } else if (hdr.approxsw.kind == KIND_ACK) {
                    meta.outcome = OUTCOME_ACK;
                } else if (hdr.approxsw.kind == KIND_COMPLETION) {
                    meta.outcome = OUTCOME_COMPLETION;
                } else {
                    meta.outcome = OUTCOME_HEARTBEAT;
                    meta.route = ROUTE_DROP;
                }
            }
        }
    }
}
