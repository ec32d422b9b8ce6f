/* Cuts lines into payloads, and samples their keys. `_packing.pyi` has the interface. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>

#define NO_KEY (-1)

static uint32_t crc_table[256];

/* The CRC-32 of zlib and of BMv2. */
static uint32_t hash_of_key(const char *line, const char *end) {
    uint32_t crc = UINT32_MAX;
    for (; line < end && *line != '\t' && *line != '\n'; line++) {
        crc = crc_table[(crc ^ (uint8_t)*line) & 0xFF] ^ crc >> 8;
    }
    return ~crc;
}

struct batch {
    const char *start;
    unsigned long long records;
    long long key_hash;
};

static bool close_batch(PyObject *batches, struct batch *batch, const char *end) {
    PyObject *item = Py_BuildValue("y#KL", batch->start, (Py_ssize_t)(end - batch->start),
                                   batch->records, batch->key_hash);
    bool appended = item && PyList_Append(batches, item) == 0;
    Py_XDECREF(item);
    *batch = (struct batch){end, 0, NO_KEY};
    return appended;
}

static PyObject *cut(PyObject *module, PyObject *arguments) {
    const char *line, *counts;
    Py_ssize_t size, counts_size, limit;
    unsigned long long threshold;
    PyObject *cells;
    if (!PyArg_ParseTuple(arguments, "y#y#nKY", &line, &size, &counts, &counts_size, &limit,
                          &threshold, &cells)) {
        return NULL;
    }
    char *announced = PyByteArray_AS_STRING(cells);
    size_t cell_count = PyByteArray_GET_SIZE(cells);
    const char *end = line + size, *counts_end = counts + counts_size;

    PyObject *batches = PyList_New(0);
    struct batch batch = {line, 0, NO_KEY};
    while (batches && line < end) {
        const char *newline = memchr(line, '\n', end - line), *next = newline ? newline + 1 : end;
        uint32_t hash = hash_of_key(line, next);
        bool announce = hash < threshold && cell_count && !announced[hash % cell_count];
        bool fits = next - batch.start <= limit && !(announce && batch.key_hash != NO_KEY);
        if (!fits && line > batch.start && !close_batch(batches, &batch, line)) Py_CLEAR(batches);

        if (announce) {
            announced[hash % cell_count] = true;
            batch.key_hash = hash;
        }
        uint64_t records = 1;
        if (counts_end - counts >= (Py_ssize_t)sizeof records) {
            memcpy(&records, counts, sizeof records);
            counts += sizeof records;
        }
        batch.records += records;
        line = next;
    }
    if (batches && line > batch.start && !close_batch(batches, &batch, line)) Py_CLEAR(batches);
    return batches;
}

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "approxsw.job._packing",
    .m_methods = (PyMethodDef[]){{"cut", cut, METH_VARARGS}, {NULL}},
};

PyMODINIT_FUNC PyInit__packing(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
        crc_table[byte] = crc;
    }
    return PyModule_Create(&definition);
}
