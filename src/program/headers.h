/* Reads all of a program's headers, once. Each gets a name of its own in memory, and the #include
 * lines that resolve to it are rewritten to that name, so the compiler opens none of them itself.
 * What does not resolve is left to the stand-ins and the toolkit. */
#ifndef CJ_PROGRAM_HEADERS_H
#define CJ_PROGRAM_HEADERS_H

#include "base/text.h"
#include "build/request.h"

/* Lists the headers in `source`, and gives it the text of `files`, joined. A file with no text is
 * read from the path in its name. */
cj_status cj_gather_sources(cj_arena *arena, const cj_file *files, size_t file_count,
                            const cj_file *headers, size_t header_count,
                            const char *const *include_paths, cj_source *source);

#endif
