// How much this target holds, and its ports. SDNet's tables have at least 64 entries.

#define HOSTS        64
#define CLOSED_TASKS 256
#define DONORS       64

// No store is indexed by bank. A mask of 0 could make SDNet drop the parameter from its table.
#define BANK_MASK 0xFF

// Ports are one-hot throughout. Even bits are the cables, and odd bits the host's nf0 to nf3.
const bit<8> CPU_PORT    = 0x02;
const bit<8> CABLE_PORTS = 0x55;
