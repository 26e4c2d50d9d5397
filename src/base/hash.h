#ifndef CJ_BASE_HASH_H
#define CJ_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

uint64_t cj_hash(const void *bytes, size_t length);

#endif
