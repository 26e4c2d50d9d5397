/* The model test's kernel and tables. A table's first word gives its role, size and tag, and all
 * its other words follow from that. The kernel reports each table's first word and checksum. */
#ifndef TESTS_MODEL_TABLES_H
#define TESTS_MODEL_TABLES_H

#include <constjit.h>
#include <stdbool.h>

typedef enum role { OWN, LEFT, RIGHT, ROLES } role;

enum { OWN_SIZES = 3, LONGEST = 2100, LONGEST_PAIR = 200, TAGS_OF_A_SIZE = 256 };

typedef struct result {
    uint32_t first[ROLES], sum[ROLES];
} result;

extern const char model_source[];

/* A tag has 24 bits. */
uint32_t first_word(role which, unsigned size, uint32_t tag);
uint32_t tag_of(uint32_t word);
/* Returns its length. */
size_t fill_table(uint32_t *table, uint32_t word);
bool has_read(const result *seen, uint32_t word);

/* Left and right go together, and their tag decides their size. */
typedef struct pair {
    uint32_t left[LONGEST_PAIR], right[LONGEST_PAIR];
    cj_binding bindings[2];
} pair;

uint32_t pair_word(role which, uint32_t tag);
const cj_binding *make_pair(pair *tables, uint32_t tag);

/* For a driver that runs no kernels: does the kernel's work on what may be one of its tables.
 * `length` is 0 if only its address is known. It goes by the table's contents, so only a GPU shows
 * a table in the wrong place, or a wrong run-time length. */
void play_model_kernel(result *out, const uint32_t *table, size_t length);

#endif
