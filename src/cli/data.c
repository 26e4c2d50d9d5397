/* Reads the files that --data names. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/cli.h"

enum { MOST_BYTES = 1 << 30, FIRST_BYTES = 4096 };

static int too_large(const char *name, const char *path) {
    return fault("--data %s: %s is larger than 1 GiB, the most for a constant", name, path);
}

/* A pipe has no size to ask for, so the buffer grows until a read leaves room in it. */
static int read_all(FILE *file, size_t room, data_file *data, cj_binding *to) {
    const char *const path = data->path;
    for (;; room = room > MOST_BYTES / 2 ? MOST_BYTES + 1 : 2 * room) {
        char *const grown = realloc(data->bytes, room);
        if (!grown)
            return fault("--data %s: out of memory for %s", to->name, path);
        to->data = data->bytes = grown;
        to->count += fread(grown + to->count, 1, room - to->count, file);
        if (ferror(file))
            return fault("--data %s: cannot read %s: %s", to->name, path, strerror(errno));
        if (to->count > MOST_BYTES)
            return too_large(to->name, path);
        if (to->count < room)
            return EXIT_DONE;
    }
}

int read_data(data_file *data, cj_binding *to) {
    const char *const path = data->path;
    FILE *const file = fopen(path, "rb");
    if (!file)
        return fault("--data %s: cannot open %s: %s", to->name, path, strerror(errno));
    struct stat about;
    const off_t size =
        fstat(fileno(file), &about) == 0 && S_ISREG(about.st_mode) ? about.st_size : 0;
    const int status = size > MOST_BYTES
                           ? too_large(to->name, path)
                           : read_all(file, size > 0 ? (size_t)size + 1 : FIRST_BYTES, data, to);
    fclose(file);
    return status;
}
