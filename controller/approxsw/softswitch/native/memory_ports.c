/* Ports in memory, for tests, simulations and benchmarks. */
#include <string.h>

#include "core.h"
#include "primitives.h"

/* Frames lie end to end, each after two bytes of port and two of size. */
#define LABEL_BYTES 4

struct tray {
    uint8_t *bytes;
    size_t capacity;
    size_t used;
};

static void collect(void *context, int port, const uint8_t *frame, size_t size) {
    struct tray *tray = context;
    if (tray->used + LABEL_BYTES + size <= tray->capacity) {
        uint8_t *next = tray->bytes + tray->used;
        store_bytes(next, 2, port);
        store_bytes(next + 2, 2, size);
        memcpy(next + LABEL_BYTES, frame, size);
    }
    tray->used += LABEL_BYTES + size;
}

/* Returns the size of the output. If that exceeds `capacity`, frames were left out. */
size_t core_process_batch(struct core *core, const uint8_t *input, size_t size,
                          uint64_t now_microseconds, uint8_t *output, size_t capacity) {
    struct tray tray = {output, capacity, 0};
    core_lock(core);
    for (size_t offset = 0; offset + LABEL_BYTES <= size;) {
        int port = load_bytes(input + offset, 2);
        size_t frame_size = load_bytes(input + offset + 2, 2);
        offset += LABEL_BYTES + frame_size;
        if (offset > size) break;
        core_process(core, port, input + offset - frame_size, frame_size, now_microseconds, collect,
                     &tray);
    }
    core_unlock(core);
    return tray.used;
}
