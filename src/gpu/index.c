/* Hash tables that grow, so that a lookup takes the same time however many nodes there are. */
#include <stdlib.h>

#include "gpu/internal.h"

enum { KEY_BITS = 64, FIRST_BITS = 6 };

static size_t chain_count(const cj_index *index) {
    return (size_t)1 << (KEY_BITS - index->shift);
}

bool cj_index_init(cj_index *index) {
    *index = (cj_index){.shift = KEY_BITS - FIRST_BITS};
    index->chains = calloc(chain_count(index), sizeof *index->chains);
    return index->chains != NULL;
}

void cj_index_destroy(cj_index *index) {
    free(index->chains);
}

static void grow(cj_index *index) {
    cj_index larger = {.count = index->count, .shift = index->shift - 1};
    larger.chains = calloc(chain_count(&larger), sizeof *larger.chains);
    if (!larger.chains)
        return;
    for (size_t i = 0; i < chain_count(index); i++)
        for (cj_index_node *at = LIST_FIRST(&index->chains[i]), *next = NULL; at; at = next) {
            next = LIST_NEXT(at, link);
            LIST_INSERT_HEAD(cj_index_chain_of(&larger, at->key), at, link);
        }
    free(index->chains);
    *index = larger;
}

void cj_index_add(cj_index *index, cj_index_node *node, uint64_t key) {
    if (index->count >= chain_count(index))
        grow(index);
    index->count++;
    node->key = key;
    LIST_INSERT_HEAD(cj_index_chain_of(index, key), node, link);
}

void cj_index_remove(cj_index *index, cj_index_node *node) {
    index->count--;
    LIST_REMOVE(node, link);
}
