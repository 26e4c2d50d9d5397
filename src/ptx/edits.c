/* Turns the rarer forms of PTX into those that compilers write, so that only the reader has to know
 * them. Lines keep their numbers. */
#include <stdlib.h>

#include "ptx/internal.h"

struct cj_edit {
    const char *from, *to, *text;
    size_t order;
};

static cj_status add(cj_reader *r, const char *from, const char *to, const char *text) {
    r->edits = cj_arena_grow(r->arena, r->edits, r->edit_count, sizeof *r->edits);
    if (!r->edits || !text)
        return cj_fail_memory();
    r->edits[r->edit_count] = (struct cj_edit){from, to, text, r->edit_count};
    r->edit_count++;
    r->added_bytes += strlen(text);
    if (r->added_bytes > CJ_MAX_TEXT_BYTES)
        return cj_fail(CJ_ERROR_COMPILE,
                       "cannot read the PTX: written out, its declarations take more than %d MiB",
                       CJ_MAX_TEXT_BYTES >> 20);
    return CJ_OK;
}

cj_status cj_edit_insert(cj_reader *r, const cj_token *before, const char *text) {
    return add(r, before->text, before->text, text);
}

cj_status cj_edit_replace(cj_reader *r, const cj_token *first, const cj_token *end,
                          const char *text) {
    return add(r, first->text, end[-1].text + end[-1].length, text);
}

static int compare_edits(const void *left, const void *right) {
    const struct cj_edit *const a = left;
    const struct cj_edit *const b = right;
    if (a->from != b->from)
        return a->from < b->from ? -1 : 1;
    if (a->to != b->to)
        return a->to < b->to ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

cj_status cj_edits_apply(const cj_reader *r, const char **text) {
    cj_text out = {.arena = r->arena};
    const char *at = *text;
    qsort(r->edits, r->edit_count, sizeof *r->edits, compare_edits);
    for (const struct cj_edit *edit = r->edits; edit < r->edits + r->edit_count; edit++) {
        /* The next reading finds it again. */
        if (edit->from < at)
            continue;
        cj_text_add_bytes(&out, at, (size_t)(edit->from - at));
        cj_text_add(&out, edit->text);
        for (at = edit->from; at < edit->to; at++)
            cj_text_add_bytes(&out, "\n", *at == '\n');
    }
    cj_text_add(&out, at);
    return cj_text_finish(&out, text);
}

void cj_add_token(cj_text *out, const cj_token *token) {
    cj_text_add_bytes(out, token->text, token->length);
    cj_text_add_bytes(out, " ", token[1].text != token->text + token->length);
}
