/* What the files of this folder share. */
#ifndef CJ_VARIANT_INTERNAL_H
#define CJ_VARIANT_INTERNAL_H

#include "variant/variant.h"

/* Gives a new variant's image, from malloc(), and sets its variables and its place on disk. */
cj_status cj_variant_build(cj_arena *arena, cj_variant *variant, const cj_value *values,
                           cj_reach reach, cj_image **image, bool *from_disk);

#endif
