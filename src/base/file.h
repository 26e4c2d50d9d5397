/* Reads and writes that go on until they are done. */
#ifndef CJ_BASE_FILE_H
#define CJ_BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>

/* On failure these set errno. */
bool cj_read_whole(int file, void *bytes, size_t size);
bool cj_write_whole(int file, const void *bytes, size_t size);

#endif
