/* A program's __device__ variables: one value each, for all its variants and for the host. */
#ifndef CJ_ENGINE_VARIABLES_H
#define CJ_ENGINE_VARIABLES_H

#include "engine/program.h"

/* Refuses an image that would have its own copy of something that can be written. */
cj_status cj_variables_check(cj_kernel *kernel, const cj_image *image);
/* Checks the image, and gives the storage of its shared variables. */
cj_status cj_variables_attach(cj_kernel *kernel, const cj_image *image,
                              cj_variable_storage **storage);

/* The address of the variable that this entry describes. Unless it is const, the caller may write.
 */
cj_status cj_variable_address(cj_program *program, const cj_catalog_entry *entry, bool writes,
                              void **address);

/* These two wait for all queued GPU work. The bytes must lie within the variable. */
cj_status cj_variable_read(cj_program *program, const cj_catalog_entry *entry, void *out,
                           size_t bytes);
cj_status cj_variable_write(cj_program *program, const cj_catalog_entry *entry, size_t offset,
                            const void *data, size_t bytes);

#endif
