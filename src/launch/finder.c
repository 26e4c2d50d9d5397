/* Finds the variants for a line of calls that are mostly alike: a batch's items, or a node's
 * updates. A finder remembers its latest call, as a variant does, but needs no lock. */
#include <stdlib.h>

#include "launch/internal.h"

void cj_finder_close(cj_finder *finder) {
    cj_variant_release(finder->variants, finder->variant);
    free(finder->call);
}

cj_status cj_finder_keep(cj_finder *finder, cj_variant *variant, const cj_call_key *key,
                         const cj_tables *tables, cj_payload *payloads) {
    cj_variant_release(finder->variants, finder->variant);
    finder->variant = NULL;
    if (!finder->call || tables->count > finder->room) {
        free(finder->call);
        finder->room = tables->count;
        finder->call = malloc(cj_remembered_bytes(tables->count));
    }
    if (!finder->call) {
        cj_variant_release(finder->variants, variant);
        return cj_fail_memory();
    }
    finder->variant = variant;
    cj_record_call(finder->call, variant, key, tables);
    cj_list_payloads(tables, payloads);
    return CJ_OK;
}
