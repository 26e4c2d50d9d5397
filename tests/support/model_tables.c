#include "model_tables.h"

/* The own table's, and then the pair's: on auto, some suit params and some the bank. */
static const size_t lengths[8] = {3, 60, LONGEST, 2, LONGEST_PAIR};

static const uint32_t mark = 0xE0000000;

const char model_source[] =
    "extern __constant__ unsigned own[], left[], right[];\n"
    "__device__ void report(unsigned *out, const unsigned *table, int length) {\n"
    "    unsigned sum = length;\n"
    "#pragma unroll 4\n"
    "    for (int i = 0; i < length; i++) sum += table[i] * (2 * i + 1);\n"
    "    out[0] = table[0], out[3] = sum;\n"
    "}\n"
    "__global__ void k(unsigned *out) {\n"
    "    report(out, own, CJ_LEN(own));\n"
    "    report(out + 1, left, CJ_LEN(left));\n"
    "    report(out + 2, right, CJ_LEN(right));\n"
    "}";

uint32_t first_word(role which, unsigned size, uint32_t tag) {
    return mark | tag << 5 | size << 2 | which;
}

uint32_t tag_of(uint32_t word) {
    return (word & ~mark) >> 5;
}

static size_t length_of(uint32_t word) {
    return lengths[word >> 2 & 7];
}

size_t fill_table(uint32_t *table, uint32_t word) {
    const size_t length = length_of(word);
    for (size_t i = 0; i < length; i++)
        table[i] = word = i == 0 ? word : (word ^ word >> 15) * 2654435761U + 1;
    return length;
}

static uint32_t checksum(const uint32_t *table, size_t length) {
    uint32_t sum = length;
    for (uint32_t i = 0; i < length; i++)
        sum += table[i] * (2 * i + 1);
    return sum;
}

bool has_read(const result *seen, uint32_t word) {
    uint32_t table[LONGEST];
    return seen->first[word & 3] == word &&
           seen->sum[word & 3] == checksum(table, fill_table(table, word));
}

uint32_t pair_word(role which, uint32_t tag) {
    return first_word(which, OWN_SIZES + tag / TAGS_OF_A_SIZE % 2, tag);
}

const cj_binding *make_pair(pair *tables, uint32_t tag) {
    tables->bindings[0] =
        CJ_ARRAY("left", tables->left, fill_table(tables->left, pair_word(LEFT, tag)));
    tables->bindings[1] =
        CJ_ARRAY("right", tables->right, fill_table(tables->right, pair_word(RIGHT, tag)));
    return tables->bindings;
}

void play_model_kernel(result *out, const uint32_t *table, size_t length) {
    if ((*table & mark) != mark || (*table & 3) == ROLES)
        return;
    out->first[*table & 3] = *table;
    out->sum[*table & 3] = checksum(table, length ? length : length_of(*table));
}
