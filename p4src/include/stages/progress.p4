// Follows each task's progress (the paper's Section III-A) in two words:
//
//   volume   63-48  reducers that owe the task an ACK
//            47-0   Map records so far
//   status   63 done, 62 started, 55-24 age in ms, 23-8 input consumed, 0 congested
//
// The store keeps the maximum of the records and of the status, whose top bits grow with time.
// So resends and reordering change nothing.

control Progress(inout headers_t hdr, inout metadata_t meta) {
    ProgressStore() store;

    apply {
        if (meta.outcome == OUTCOME_MAP_OUTPUT) {
            meta.progress_op = OP_OUTPUT;
        } else if (meta.outcome == OUTCOME_ACK) {
            meta.progress_op = OP_ACK;
        } else if (meta.outcome == OUTCOME_HEARTBEAT || meta.outcome == OUTCOME_COMPLETION) {
            meta.progress_op = OP_UPDATE;
        }

        if (meta.progress_op != OP_NONE) {
            bit<1> done = hdr.approxsw.flags[FLAG_DONE_BIT:FLAG_DONE_BIT];
            bit<1> congested = hdr.approxsw.flags[FLAG_CONGESTED_BIT:FLAG_CONGESTED_BIT];
            bit<64> status = done ++ 1w1 ++ 6w0
                ++ hdr.approxsw.age_ms ++ hdr.approxsw.consumed ++ 7w0 ++ congested;

            store.apply(meta.progress_op, meta.bank, meta.slot, hdr.approxsw.reducer[3:0],
                        hdr.approxsw.records[47:0], status, hdr.probe.page, hdr.page);
        }
    }
}
