/* Sorts, deals out and surveys blocks of lines. `_lines.pyi` has the interface. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>

#include "hash.h"

#define COUNT_BYTES 8
#define MAX_LARGEST 64
#define MAX_PARTS 256

/* A key is a line's first `fields` fields. */
struct key_format {
    const char *separator;
    Py_ssize_t separator_size, fields;
};

static const char *end_of_key(const struct key_format *format, const char *line, const char *end) {
    for (Py_ssize_t left = format->fields;; line += format->separator_size) {
        line = memmem(line, end - line, format->separator, format->separator_size);
        if (!line) return end;
        if (--left <= 0) return line;
    }
}

/* Every later search for a newline relies on this. */
static bool is_whole(const char *block, Py_ssize_t size) {
    bool whole = size == 0 || (size <= UINT32_MAX && block[size - 1] == '\n');
    if (!whole) PyErr_SetString(PyExc_ValueError, "a block is whole lines, of 4 GiB at most");
    return whole;
}

static size_t count_lines(const char *block, Py_ssize_t size) {
    size_t count = 0;
    for (Py_ssize_t i = 0; i < size; i++) count += block[i] == '\n';
    return count;
}

struct line {
    uint64_t head; /* The key's first bytes as a number, which settles most comparisons. */
    uint32_t start, key_size;
};

static bool precedes(const struct line *a, const struct line *b, const char *block) {
    if (a->head != b->head) return a->head < b->head;
    const uint8_t *first = (const uint8_t *)block + a->start, *second = (const uint8_t *)block + b->start;
    int order = memcmp(first, second, Py_MIN(a->key_size, b->key_size));
    if (order || a->key_size != b->key_size) return order ? order < 0 : a->key_size < b->key_size;
    for (first += a->key_size, second += a->key_size; *first == *second && *first != '\n'; second++) first++;
    return *second != '\n' && (*first == '\n' || *first < *second);
}

/* A merge sort that leaves ordered stretches alone, since most blocks are a few sorted runs. */
static void sort_lines(struct line *lines, size_t count, struct line *spare, const char *block) {
    if (count < 2) return;
    size_t half = count / 2;
    sort_lines(lines, half, spare, block);
    sort_lines(lines + half, count - half, spare, block);
    if (!precedes(&lines[half], &lines[half - 1], block)) return;

    memcpy(spare, lines, half * sizeof *lines);
    for (size_t left = 0, right = half, next = 0; left < half; next++) {
        bool from_right = right < count && precedes(&lines[right], &spare[left], block);
        lines[next] = from_right ? lines[right++] : spare[left++];
    }
}

static PyObject *sort(PyObject *module, PyObject *arguments) {
    const char *block;
    Py_ssize_t size;
    struct key_format format;
    if (!PyArg_ParseTuple(arguments, "y#y#n", &block, &size, &format.separator,
                          &format.separator_size, &format.fields) || !is_whole(block, size)) {
        return NULL;
    }
    size_t count = count_lines(block, size);
    struct line *lines = malloc((count + count / 2 + 1) * sizeof *lines);
    if (!lines) return PyErr_NoMemory();

    const char *line = block;
    for (size_t i = 0; i < count; i++) {
        const char *end = rawmemchr(line, '\n');
        uint32_t key_size = end_of_key(&format, line, end) - line;
        uint64_t head = 0;
        memcpy(&head, line, Py_MIN(key_size, sizeof head));
        lines[i] = (struct line){be64toh(head), line - block, key_size};
        line = end + 1;
    }
    sort_lines(lines, count, lines + count, block);

    PyObject *sorted = PyBytes_FromStringAndSize(NULL, size);
    char *next = sorted ? PyBytes_AS_STRING(sorted) : NULL;
    for (size_t i = 0; sorted && i < count; i++) {
        line = block + lines[i].start;
        next = mempcpy(next, line, (const char *)rawmemchr(line, '\n') + 1 - line);
    }
    free(lines);
    return sorted;
}

static PyObject *deal(PyObject *module, PyObject *arguments) {
    const char *block, *counts;
    Py_ssize_t size, counts_size;
    unsigned char parts;
    struct key_format format;
    if (!PyArg_ParseTuple(arguments, "y#y#by#n", &block, &size, &counts, &counts_size, &parts,
                          &format.separator, &format.separator_size, &format.fields) ||
        !is_whole(block, size)) {
        return NULL;
    }
    if (!parts) return PyErr_Format(PyExc_ValueError, "there are no parts to deal to");
    size_t count = count_lines(block, size), counted = counts_size / COUNT_BYTES;
    uint8_t *part_of = malloc(count + 1);
    if (!part_of) return PyErr_NoMemory();

    size_t line_bytes[MAX_PARTS] = {0}, count_bytes[MAX_PARTS] = {0};
    const char *line = block;
    for (size_t i = 0; i < count; i++) {
        const char *end = rawmemchr(line, '\n');
        part_of[i] = (uint64_t)hash_key(0, line, end_of_key(&format, line, end) - line) * parts >> 32;
        line_bytes[part_of[i]] += end + 1 - line;
        count_bytes[part_of[i]] += i < counted ? COUNT_BYTES : 0;
        line = end + 1;
    }

    char *next_line[MAX_PARTS], *next_count[MAX_PARTS];
    PyObject *hands = PyList_New(parts);
    for (int part = 0; hands && part < parts; part++) {
        PyObject *hand = Py_BuildValue("NN", PyBytes_FromStringAndSize(NULL, line_bytes[part]),
                                       PyBytes_FromStringAndSize(NULL, count_bytes[part]));
        if (!hand) {
            Py_CLEAR(hands);
            break;
        }
        next_line[part] = PyBytes_AS_STRING(PyTuple_GET_ITEM(hand, 0));
        next_count[part] = PyBytes_AS_STRING(PyTuple_GET_ITEM(hand, 1));
        PyList_SET_ITEM(hands, part, hand);
    }
    line = block;
    for (size_t i = 0; hands && i < count; i++) {
        size_t line_size = (const char *)rawmemchr(line, '\n') + 1 - line;
        uint8_t part = part_of[i];
        next_line[part] = mempcpy(next_line[part], line, line_size);
        if (i < counted) next_count[part] = mempcpy(next_count[part], counts + i * COUNT_BYTES, COUNT_BYTES);
        line += line_size;
    }
    free(part_of);
    return hands;
}

/* The size of the plain decimal number after the line's first tab. */
static double magnitude_of(const char *line, const char *end) {
    const char *next = memchr(line, '\t', end - line);
    double value = 0, place = 1;
    if (!next) return 0;
    for (next += 1 + (next[1] == '-'); Py_ISDIGIT(*next); next++) value = 10 * value + (*next - '0');
    if (*next == '.') {
        for (next++; Py_ISDIGIT(*next); next++) value += (place /= 10) * (*next - '0');
    }
    return value;
}

static PyObject *magnitude(PyObject *module, PyObject *arguments) {
    const char *block;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "y#", &block, &size) || !is_whole(block, size)) return NULL;
    double total = 0;
    for (const char *line = block, *end; line < block + size; line = end + 1) {
        end = rawmemchr(line, '\n');
        total += magnitude_of(line, end);
    }
    return PyFloat_FromDouble(total);
}

static PyObject *largest(PyObject *module, PyObject *arguments) {
    const char *block;
    Py_ssize_t size, wanted, kept = 0;
    if (!PyArg_ParseTuple(arguments, "y#n", &block, &size, &wanted) || !is_whole(block, size)) return NULL;
    wanted = Py_MIN(wanted, MAX_LARGEST);

    struct { double magnitude; const char *line, *end; } best[MAX_LARGEST + 1];
    for (const char *line, *after = block + size; after > block; after = line) {
        const char *newline = memrchr(block, '\n', after - 1 - block);
        line = newline ? newline + 1 : block;
        double value = magnitude_of(line, after);
        Py_ssize_t place = kept;
        for (; place > 0 && best[place - 1].magnitude < value; place--) best[place] = best[place - 1];
        best[place] = (typeof(*best)){value, line, after - 1};
        kept += kept < wanted;
    }

    PyObject *lines = PyList_New(kept);
    for (Py_ssize_t i = 0; lines && i < kept; i++) {
        PyObject *line = PyBytes_FromStringAndSize(best[i].line, best[i].end - best[i].line);
        if (line) PyList_SET_ITEM(lines, i, line);
        else Py_CLEAR(lines);
    }
    return lines;
}

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "approxsw.job._lines",
    .m_methods = (PyMethodDef[]){
        {"sort", sort, METH_VARARGS},
        {"deal", deal, METH_VARARGS},
        {"magnitude", magnitude, METH_VARARGS},
        {"largest", largest, METH_VARARGS},
        {NULL},
    },
};

PyMODINIT_FUNC PyInit__lines(void) { return PyModule_Create(&definition); }
