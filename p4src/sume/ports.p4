// Between the architecture's metadata and the stages': ports, checksums, counters and the digest.

// The architecture wants exactly 256 bits. They precede each frame to the controller, which can
// thus tell that the board runs this program.
struct digest_data_t {
    bit<64> unused0;
    bit<64> unused1;
    bit<64> unused2;
    bit<16> magic;
    bit<8>  version;
    bit<8>  src_port;
    bit<32> frame_bytes;
}

// The one's complement sum of the header's words, which is 0xFFFF if its checksum is right.
control SumIpv4(in ipv4_t ip, out bit<16> result) {
    apply {
        bit<20> sum = (bit<20>)(ip.version ++ ip.ihl ++ ip.traffic_class)
            + (bit<20>)ip.total_length + (bit<20>)ip.identification
            + (bit<20>)(ip.flags ++ ip.fragment_offset)
            + (bit<20>)(ip.ttl ++ ip.protocol) + (bit<20>)ip.checksum
            + (bit<20>)ip.source[31:16] + (bit<20>)ip.source[15:0]
            + (bit<20>)ip.destination[31:16] + (bit<20>)ip.destination[15:0];
        bit<17> folded = (bit<17>)sum[15:0] + (bit<17>)sum[19:16];
        result = folded[15:0] + (bit<16>)folded[16:16];
    }
}

control Arrival(in headers_t hdr, inout metadata_t meta, in sume_metadata_t sume_metadata) {
    SumIpv4() sum_ipv4;

    apply {
        meta.ingress_port = sume_metadata.src_port;
        meta.frame_bytes = (bit<32>)sume_metadata.pkt_len;
        if (hdr.approxsw.isValid()) {
            bit<16> sum;
            sum_ipv4.apply(hdr.ipv4, sum);
            if (sum != 0xFFFF) {
                meta.bad_checksum = 1;
            }
        }
    }
}

control Departure(inout headers_t hdr, in metadata_t meta, inout digest_data_t digest_data,
                  inout sume_metadata_t sume_metadata) {
    SumIpv4() sum_ipv4;

    apply {
        bit<32> unused;
        packets_reg_raw(meta.outcome[3:0], 0, 1, REG_ADD, unused);
        bytes_reg_raw(meta.outcome[3:0], 0, meta.frame_bytes, REG_ADD, unused);

        // Only the answer to a probe changes its length, which the architecture does not follow.
        if (hdr.page.isValid()) {
            bit<16> sum;
            hdr.ipv4.checksum = 0;
            sum_ipv4.apply(hdr.ipv4, sum);
            hdr.ipv4.checksum = ~sum;
            sume_metadata.pkt_len = sume_metadata.pkt_len + 8 * PAGE_WORDS;
        }

        // The queues ignore `drop`, so a dropped packet is one with no port.
        if (meta.route == ROUTE_PORT) {
            sume_metadata.dst_port = meta.egress_port;
        } else if (meta.route == ROUTE_FLOOD) {
            sume_metadata.dst_port = CABLE_PORTS & ~sume_metadata.src_port;
        } else if (meta.route == ROUTE_CPU) {
            sume_metadata.dst_port = CPU_PORT;
        } else {
            sume_metadata.dst_port = 0;
        }

        if (sume_metadata.dst_port == CPU_PORT) {
            sume_metadata.send_dig_to_cpu = 1;
            digest_data.magic = MAGIC;
            digest_data.version = VERSION;
            digest_data.src_port = sume_metadata.src_port;
            digest_data.frame_bytes = (bit<32>)sume_metadata.pkt_len;
        }
    }
}
