// Algorithm 1: when task a sends a key for the first time, S[a][i] grows by one for every task i
// that has sent it.
//
// The paper also raises S[i][a], which would touch every row. Here the controller adds the
// transpose instead. The sender counts as one of the i, so the diagonal is its number of keys.

control Similarity(inout headers_t hdr, in metadata_t meta) {
    SimilarityStore() store;

    apply {
        if (meta.similarity_op != OP_NONE) {
            store.apply(meta.similarity_op, meta.bank, meta.slot, meta.key_senders,
                        hdr.probe.page, hdr.page);
        }
    }
}
