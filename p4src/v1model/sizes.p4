// How much this target holds, beyond the sizes that the controller shares in geometry.p4.

#define HOSTS        4096
#define CLOSED_TASKS 16384
#define DONORS       (BANKS * BANK_SLOTS)

#define BANK_MASK        (BANKS - 1)
#define ROW_WORDS        (BANK_SLOTS / 4)
#define PROGRESS_WORDS   (PROGRESS_PAGES * PAGE_WORDS)
#define SIMILARITY_WORDS (SIMILARITY_PAGES * PAGE_WORDS)

const bit<8>  CPU_PORT = CPU_PORT_NUMBER;
