// Packet headers. docs/wire-format.md describes each field.

const bit<16> ETHERTYPE_IPV4 = 0x0800;
// Five words of header, a fragment offset of 0, and protocol 17.
const bit<25> PLAIN_UDP = 4w5 ++ 13w0 ++ 8w17;

const bit<16> ETHERNET_BYTES = 14;
const bit<16> IPV4_BYTES     = 20;
const bit<16> UDP_BYTES      = 8;
const bit<16> PROBE_BYTES    = 4;

header ethernet_t {
    bit<48> destination;
    bit<48> source;
    bit<16> ether_type;
}

header ipv4_t {
    bit<4>  version;
    bit<4>  ihl;
    bit<8>  traffic_class;
    bit<16> total_length;
    bit<16> identification;
    bit<3>  flags;
    bit<13> fragment_offset;
    bit<8>  ttl;
    bit<8>  protocol;
    bit<16> checksum;
    bit<32> source;
    bit<32> destination;
}

header udp_t {
    bit<16> source_port;
    bit<16> destination_port;
    bit<16> length;
    bit<16> checksum;
}

header approxsw_t {
    bit<16> magic;
    bit<8>  version;
    bit<8>  kind;
    bit<64> job;
    bit<16> task;
    bit<8>  attempt;
    bit<8>  reducer;
    bit<8>  flags;
    bit<8>  lanes;
    bit<16> donor;
    bit<32> sequence;
    bit<64> records;
    bit<32> batch;
    bit<32> key_hash;
    bit<32> age_ms;
    bit<16> consumed;
    bit<16> payload_bytes;
}

header probe_t {
    bit<8>  store;
    bit<8>  clear;
    bit<16> page;
}

// Plain fields, since SDNet is not known to take header stacks.
#define DECLARE_WORD(n) bit<64> word##n;
header page_t {
    FOR_EACH_PAGE_WORD(DECLARE_WORD)
}

struct headers_t {
    ethernet_t ethernet;
    ipv4_t     ipv4;
    udp_t      udp;
    approxsw_t approxsw;
    probe_t    probe;
    page_t     page;
}
