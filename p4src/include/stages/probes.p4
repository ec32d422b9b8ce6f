// Turns the controller's probe into its answer. The store that it names fills in the page, or is
// cleared, when the packet reaches that store's stage.

control Probes(inout headers_t hdr, inout metadata_t meta) {
    action answer() {
        hdr.page.setValid();
        hdr.approxsw.kind = KIND_PAGE;
        hdr.approxsw.payload_bytes = PROBE_BYTES + 8 * PAGE_WORDS;
        hdr.udp.length = hdr.udp.length + 8 * PAGE_WORDS;
        hdr.udp.checksum = 0;
        hdr.ipv4.total_length = hdr.ipv4.total_length + 8 * PAGE_WORDS;
        meta.outcome = OUTCOME_PROBED;
        meta.route = ROUTE_CPU;
    }

    apply {
        if (meta.outcome == OUTCOME_FROM_CONTROLLER && hdr.approxsw.kind == KIND_PROBE) {
            bit<8> op = OP_READ;
            if (hdr.probe.clear != 0) {
                op = OP_CLEAR;
            }

            if (hdr.approxsw.payload_bytes == PROBE_BYTES) {
                if (hdr.probe.store == STORE_PROGRESS && hdr.probe.page < PROGRESS_PAGES) {
                    meta.progress_op = op;
                }
                if (hdr.probe.store == STORE_SIMILARITY && hdr.probe.page < SIMILARITY_PAGES) {
                    meta.similarity_op = op;
                }
            }

            if (meta.progress_op != OP_NONE || meta.similarity_op != OP_NONE) {
                answer();
            } else {
                meta.outcome = OUTCOME_MALFORMED;
                meta.route = ROUTE_DROP;
            }
        }
    }
}
