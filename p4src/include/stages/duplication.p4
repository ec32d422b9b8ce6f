// Decides which stragglers get a copy of a donor's packet (the paper's Equation 1). Each straggler
// has a lane, and the donor's rule holds the probability for each lane as a threshold.

#define DRAW(lane, word, shift, thresholds)                          \
    if ((bit<16>)(bit<DRAW_BITS>)(word >> shift)                     \
            < (bit<16>)(thresholds >> (16 * (lane & 3)))) {          \
        meta.lanes[lane:lane] = 1;                                   \
    }

control Duplication(in headers_t hdr, inout metadata_t meta) {
    bit<32> a = 0;
    bit<32> b = 0;
    bit<32> c = 0;
    bit<32> d = 0;
    bit<64> low = 0;
    bit<64> high = 0;

    // Four 16-bit thresholds a parameter, the lowest lane in the lowest bits.
    @name(".donate")
    action donate(bit<32> seed, bit<64> low_lanes, bit<64> high_lanes) {
        a = seed;
        b = 8w0 ++ hdr.approxsw.reducer ++ hdr.approxsw.task;
        c = hdr.approxsw.sequence;
        d = 0x9E3779B9;
        low = low_lanes;
        high = high_lanes;
    }

    action mix() {
        QUARTER_ROUND(a, b, c, d)
    }

    @name(".donors")
    table donors {
        key = {
            hdr.approxsw.job:  exact @name("job");
            hdr.approxsw.task: exact @name("task");
        }
        actions = { donate; @defaultonly NoAction; }
        const default_action = NoAction();
        size = DONORS;
    }

    apply {
        // A copy must make sense alone, which part of a long record does not.
        if (meta.outcome == OUTCOME_MAP_OUTPUT
                && hdr.approxsw.flags[FLAG_FRAGMENT_BIT:FLAG_FRAGMENT_BIT] == 0) {
            if (donors.apply().hit) {
                mix();
                mix();
                mix();
                DRAW(0, a, 0, low)
                DRAW(1, a, 16, low)
                DRAW(2, b, 0, low)
                DRAW(3, b, 16, low)
                DRAW(4, c, 0, high)
                DRAW(5, c, 16, high)
                DRAW(6, d, 0, high)
                DRAW(7, d, 16, high)
            }
        }
    }
}
