// The 128 bits that travel with a packet through the board.

typedef bit<8> port_t;

struct sume_metadata_t {
    bit<16> dma_q_size;
    bit<16> nf3_q_size;
    bit<16> nf2_q_size;
    bit<16> nf1_q_size;
    bit<16> nf0_q_size;
    bit<8>  send_dig_to_cpu;
    bit<8>  drop;
    port_t  dst_port;
    port_t  src_port;
    bit<16> pkt_len;
}
