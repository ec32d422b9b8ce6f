// The architecture cannot rewrite copies. So the packet goes on once, with its stragglers' slots as
// a bitmap in `donor`, and the reducer makes the copies.

#define TAKE_LANE(lane, word, top)                                 \
    if (meta.lanes[lane:lane] == 1 && word[top:top - 15] != 0) {   \
        hdr.approxsw.lanes[lane:lane] = 1;                         \
        stragglers = stragglers | word[top:top - 15];              \
        copies = copies + 1;                                       \
    }

control Lanes(inout headers_t hdr, inout metadata_t meta) {
    // SDNet pads a narrower key.
    bit<16> lanes_bank;
    bit<64> low_slots = 0;
    bit<64> high_slots = 0;

    // 16 bits a lane, the lowest lane in the lowest bits: its straggler's slot, one-hot, or 0.
    action stand_ins(bit<64> low_lanes, bit<64> high_lanes) {
        low_slots = low_lanes;
        high_slots = high_lanes;
    }

    table lanes {
        key = { lanes_bank: exact; }
        actions = { stand_ins; @defaultonly NoAction; }
        const default_action = NoAction();
        size = 64;
    }

    apply {
        if (meta.route == ROUTE_PORT && meta.lanes != 0) {
            lanes_bank = (bit<16>)meta.bank;
            lanes.apply();

            slot_set_t stragglers = 0;
            bit<4> copies = 0;
            TAKE_LANE(0, low_slots, 15)
            TAKE_LANE(1, low_slots, 31)
            TAKE_LANE(2, low_slots, 47)
            TAKE_LANE(3, low_slots, 63)
            TAKE_LANE(4, high_slots, 15)
            TAKE_LANE(5, high_slots, 31)
            TAKE_LANE(6, high_slots, 47)
            TAKE_LANE(7, high_slots, 63)

            if (stragglers != 0) {
                hdr.approxsw.donor = stragglers;
                hdr.udp.checksum = 0;
                bit<32> unused;
                copies_reg_raw(0, 0, (bit<32>)copies, REG_ADD, unused);
            }
        }
    }
}
