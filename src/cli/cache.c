/* Shows or empties the disk cache. */
#include <constjit.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"

int run_cache(int argc, char **argv) {
    const bool clears = argc == 2 && strcmp(argv[1], "clear") == 0;
    if (!clears && (argc != 2 || strcmp(argv[1], "info") != 0))
        return wrong_usage("cache takes info or clear");
    cj_engine *engine = NULL;
    cj_cache_info info = {.struct_size = sizeof info};
    /* The cache is the same for every architecture. */
    const bool done = cj_engine_create(&engine, CJ_ENGINE(.arch = "sm_90")) == CJ_OK &&
                      (!clears || cj_cache_clear(engine) == CJ_OK) &&
                      cj_cache_get_info(engine, &info) == CJ_OK;
    if (done && info.dir)
        printf("folder:  %s\nentries: %" PRIu64 "\nbytes:   %" PRIu64 " of at most %" PRIu64 "\n",
               info.dir, info.entries, info.bytes, info.max_bytes);
    else if (done)
        puts("There is no disk cache: it is off, or neither HOME nor CONSTJIT_CACHE_DIR is set.");
    const int status = done ? EXIT_DONE : fault("%s", cj_last_error());
    cj_engine_destroy(engine);
    return status;
}
