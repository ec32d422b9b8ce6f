// How much this target holds, beyond the sizes that the controller shares in constants.p4.

#define HOSTS        4096
#define CLOSED_TASKS 16384

#define PROGRESS_WORDS   (BANKS * BANK_SLOTS * 2)
#define PROGRESS_PAGES   (PROGRESS_WORDS / PAGE_WORDS)
#define ROW_WORDS        (BANK_SLOTS / 4)
#define SIMILARITY_WORDS (BANKS * BANK_SLOTS * ROW_WORDS)
#define SIMILARITY_PAGES (SIMILARITY_WORDS / PAGE_WORDS)
