/* Reads cubins and fatbins, and says in PTX what they hold. */
#ifndef CJ_BINARY_H
#define CJ_BINARY_H

#include "base/base.h"

/* Whether the bytes start as a cubin or a fatbin does. */
bool cj_is_binary(cj_bytes file);

/* Gives the cubin that a GPU of this architecture runs, or else a fatbin's PTX and the suffix of
 * its target, such as 'a'. The result lies in the arena, and a NUL follows it. */
cj_status cj_choose_code(cj_arena *arena, const char *name, cj_bytes file, int arch, cj_bytes *code,
                         char *suffix);

typedef enum cj_part_kind {
    CJ_PART_KERNEL,
    CJ_PART_FUNCTION,
    CJ_PART_CONSTANT,
    CJ_PART_VARIABLE
} cj_part_kind;

/* What a cubin defines under one name. */
typedef struct cj_part {
    const char *name; /* it is a valid name in PTX */
    cj_part_kind kind;
    bool exported; /* a linker allows only one definition of it */
    bool is_static;

    uint32_t offset, bytes;       /* a constant's, in the bank; a variable has only a size */
    const unsigned char *initial; /* a constant's */
    bool has_address;             /* the loader adds one to those bytes */

    uint32_t *param_bytes, param_count, registers; /* a kernel's */
} cj_part;

typedef struct cj_contents {
    int arch;
    bool relocatable;
    size_t bank_bytes;
    cj_part *parts;
    uint32_t count;
    cj_map names;
} cj_contents;

/* The result lies in the arena. Messages speak of the cubin as `name`. */
cj_status cj_read_cubin(cj_arena *arena, const char *name, cj_bytes cubin, cj_contents *contents);

/* Null if it has none of that name. */
static inline const cj_part *cj_find_part(const cj_contents *contents, const char *name) {
    const uint32_t index = cj_map_find(&contents->names, name, strlen(name));
    return index == CJ_NONE ? NULL : &contents->parts[index];
}

/* Writes a definition that has the part's name, size and initial value, but none of its code. */
void cj_declare_part(cj_text *out, const cj_part *part);
/* Gives a PTX module of such definitions, so that names are looked up as they are in any PTX. */
cj_status cj_declare_contents(cj_arena *arena, const cj_contents *contents, const char **text);

#endif
