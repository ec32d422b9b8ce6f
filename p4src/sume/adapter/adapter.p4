// Runs the exported SUME program on v1model, so that BMv2 and the embedded switch can test it.
//
// Ports 1 to 4 are the cables, 255 is the host's nf0, and 5 to 7 are its nf1 to nf3. Multicast
// group 1 must hold the four cables.

#include <core.p4>
#include <v1model.p4>

#include "sume/architecture/sume_metadata.p4"
#include "sume/adapter/atoms.p4"
#include "pipeline.p4"

#define FOR_EACH_PORT(F) \
    F(1, 0x01) F(2, 0x04) F(3, 0x10) F(4, 0x40) F(255, 0x02) F(5, 0x08) F(6, 0x20) F(7, 0x80)

// Stands for the host's register window. An Ethernet header names the array in its source and the
// cell in its type, and returns with the value as its destination.
#define WINDOW_PORT 8

header digest_t {
    bit<64> word0;
    bit<64> word1;
    bit<64> word2;
    bit<64> word3;
}

struct board_headers_t {
    digest_t  digest;
    headers_t program;
}

struct board_metadata_t {
    metadata_t      program;
    digest_data_t   digest;
    sume_metadata_t sume;
}

parser Parse(packet_in packet, out board_headers_t hdr, inout board_metadata_t meta,
             inout standard_metadata_t standard) {
    state start {
        TopParser.apply(packet, hdr.program, meta.program, meta.digest, meta.sume);
        transition accept;
    }
}

control Window(inout ethernet_t request) {
    apply {
        bit<32> value;
        if (request.source == 0) {
            packets_cells.read(value, (bit<32>)request.ether_type);
        } else if (request.source == 1) {
            bytes_cells.read(value, (bit<32>)request.ether_type);
        } else {
            copies_cells.read(value, (bit<32>)request.ether_type);
        }
        request.destination = (bit<48>)value;
    }
}

#define ARRIVE(number, mask) if (standard.ingress_port == number) { meta.sume.src_port = mask; }
#define LEAVE(number, mask)  if (meta.sume.dst_port == mask) { standard.egress_spec = number; }

control Board(inout board_headers_t hdr, inout board_metadata_t meta,
              inout standard_metadata_t standard) {
    apply {
        if (standard.ingress_port == WINDOW_PORT) {
            Window.apply(hdr.program.ethernet);
            standard.egress_spec = WINDOW_PORT;
        } else {
            FOR_EACH_PORT(ARRIVE)
            meta.sume.pkt_len = (bit<16>)standard.packet_length;
            TopPipe.apply(hdr.program, meta.program, meta.digest, meta.sume);

            mark_to_drop(standard);
            FOR_EACH_PORT(LEAVE)
            if ((meta.sume.dst_port & (meta.sume.dst_port - 1)) != 0) {
                standard.mcast_grp = 1;
            }
        }
    }
}

#define REVERSED(x) (x[7:0] ++ x[15:8] ++ x[23:16] ++ x[31:24] \
                     ++ x[39:32] ++ x[47:40] ++ x[55:48] ++ x[63:56])
#define FILTER(number, mask)                                                  \
    if (standard.egress_port == number && (meta.sume.dst_port & mask) == 0) { \
        mark_to_drop(standard);                                              \
    }

control Queues(inout board_headers_t hdr, inout board_metadata_t meta,
               inout standard_metadata_t standard) {
    apply {
        FOR_EACH_PORT(FILTER)

        // The host gets the digest first, as one little-endian number.
        if (meta.sume.send_dig_to_cpu[0:0] == 1 && standard.egress_port > 4) {
            bit<64> lowest = meta.digest.magic ++ meta.digest.version ++ meta.digest.src_port
                ++ meta.digest.frame_bytes;
            hdr.digest.setValid();
            hdr.digest.word0 = REVERSED(lowest);
            hdr.digest.word1 = REVERSED(meta.digest.unused2);
            hdr.digest.word2 = REVERSED(meta.digest.unused1);
            hdr.digest.word3 = REVERSED(meta.digest.unused0);
        }
    }
}

control NoChecksums(inout board_headers_t hdr, inout board_metadata_t meta) {
    apply {}
}

@noWarn("uninitialized-use")
control Deparse(packet_out packet, in board_headers_t hdr) {
    apply {
        // v1model's deparser has no metadata, and the program's needs none.
        board_metadata_t none;
        packet.emit(hdr.digest);
        TopDeparser.apply(packet, hdr.program, none.program, none.digest, none.sume);
    }
}

V1Switch(Parse(), NoChecksums(), Board(), Queues(), NoChecksums(), Deparse()) main;
