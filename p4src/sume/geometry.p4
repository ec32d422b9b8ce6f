// Written by `make p4` from approxsw/wire/geometry.py. Make changes there.

#define BANKS 1
#define SLOT_BITS 4
#define BANK_SLOTS 16
#define PAGE_WORDS 4
#define PROGRESS_PAGES 8
#define SIMILARITY_PAGES 16

#define FOR_EACH_PAGE_WORD(F) \
    F(0) F(1) F(2) F(3)
