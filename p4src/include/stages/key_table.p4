// Remembers which tasks have sent each key (the hash table of the paper's Section IV).

control KeyTable(in headers_t hdr, inout metadata_t meta) {
    KeyStore() store;

    apply {
        if (meta.outcome == OUTCOME_MAP_OUTPUT
                && hdr.approxsw.flags[FLAG_KEYED_BIT:FLAG_KEYED_BIT] == 1) {
            slot_set_t before;
            store.apply(meta.bank, (bit<KEY_CELL_BITS>)hdr.approxsw.key_hash, meta.generation,
                        meta.slot, before, meta.key_senders);

            // Algorithm 1 counts a key once a task, or common words would make all tasks alike.
            if (meta.key_senders != before) {
                meta.similarity_op = OP_UPDATE;
            }
        }
    }
}
