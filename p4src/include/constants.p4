// Written by `make p4` from approxsw/wire/constants.py. Make changes there.

#define BANKS 8
#define SLOT_BITS 6
#define BANK_SLOTS 64
#define KEY_CELL_BITS 15
#define LANES 8
#define DRAW_BITS 15
#define PAGE_WORDS 64

const bit<16> MAGIC = 0x4153;
const bit<8> VERSION = 0x1;
const bit<16> HEADER_BYTES = 0x30;
const bit<16> MAX_PAYLOAD_BYTES = 0x590;
const bit<16> FIRST_SERVICE_PORT = 0x6a00;
const bit<16> SERVICE_PORT_MASK = 0xff00;
const bit<8> CPU_PORT = 0xff;
const bit<16> FLOOD_GROUP = 0x1;

#define FLAG_KEYED_BIT 0
#define FLAG_FRAGMENT_BIT 1
#define FLAG_CONGESTED_BIT 2
#define FLAG_DONE_BIT 3
#define FLAG_ACK_NOW_BIT 4

#define KIND_MAP_OUTPUT 8w0x01
#define KIND_HEARTBEAT 8w0x02
#define KIND_COMPLETION 8w0x03
#define KIND_ACK 8w0x04
#define KIND_VERDICT 8w0x05
#define KIND_COMMITTED 8w0x06
#define KIND_TERMINATE 8w0x07
#define KIND_OPEN 8w0x11
#define KIND_CLOSE 8w0x12
#define KIND_GRANT 8w0x21
#define KIND_MARK 8w0x22
#define KIND_PROXY_COMPLETION 8w0x23
#define KIND_PROBE 8w0x24
#define KIND_PAGE 8w0x25
#define KIND_COPY 8w0x26

#define STORE_PROGRESS 8w0x01
#define STORE_SIMILARITY 8w0x02

#define OUTCOME_FORWARDED 8w0x00
#define OUTCOME_FLOODED 8w0x01
#define OUTCOME_FILTERED 8w0x02
#define OUTCOME_RELAYED 8w0x03
#define OUTCOME_MAP_OUTPUT 8w0x04
#define OUTCOME_HEARTBEAT 8w0x05
#define OUTCOME_COMPLETION 8w0x06
#define OUTCOME_ACK 8w0x07
#define OUTCOME_LATE_OUTPUT 8w0x08
#define OUTCOME_TERMINATED 8w0x09
#define OUTCOME_TO_CONTROLLER 8w0x0a
#define OUTCOME_FROM_CONTROLLER 8w0x0b
#define OUTCOME_PROBED 8w0x0c
#define OUTCOME_MALFORMED 8w0x0d
#define OUTCOME_FORGED 8w0x0e
#define OUTCOME_COPIED 8w0x0f

#define OUTCOMES 16

#define FOR_EACH_PAGE_WORD(F) \
    F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) \
    F(8) F(9) F(10) F(11) F(12) F(13) F(14) F(15) \
    F(16) F(17) F(18) F(19) F(20) F(21) F(22) F(23) \
    F(24) F(25) F(26) F(27) F(28) F(29) F(30) F(31) \
    F(32) F(33) F(34) F(35) F(36) F(37) F(38) F(39) \
    F(40) F(41) F(42) F(43) F(44) F(45) F(46) F(47) \
    F(48) F(49) F(50) F(51) F(52) F(53) F(54) F(55) \
    F(56) F(57) F(58) F(59) F(60) F(61) F(62) F(63)
