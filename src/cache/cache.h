/* The disk cache: one file for each entry, named after its key. Whatever goes wrong is only a miss.
 */
#ifndef CJ_CACHE_H
#define CJ_CACHE_H

#include <sys/types.h>

#include "compile/compile.h"

typedef struct cj_cache {
    char *folder; /* null if the cache is off */
    uint64_t max_bytes;
    uint64_t compiler; /* NVRTC's fingerprint, or 0 */
    int driver_version;
    const cj_logger *logger;
    _Atomic uint64_t failures, refusals;
    bool trusted;  /* even if others can write to the folder */
    bool homeless; /* it is wanted, but there is nowhere to put it */

    pthread_mutex_t lock; /* for these two */
    uint64_t known_bytes; /* at the last scan, or UINT64_MAX before the first */
    uint64_t new_bytes;   /* written since */
} cj_cache;

/* Touches nothing in the folder. */
cj_status cj_cache_open(cj_cache *cache, const cj_engine_desc *desc, int driver_version,
                        const cj_logger *logger);
void cj_cache_close(cj_cache *cache);

/* Whether the folder is left unused, because other users can write to it. */
bool cj_cache_is_refused(const cj_cache *cache);
/* Takes the folder's name. */
#define CJ_CACHE_REFUSAL                                                                      \
    "the disk cache in %s is not used, as other users can write to it; see that you or root " \
    "own it and run chmod go-w on it, or set CONSTJIT_CACHE_TRUST=1"

/* What an entry is asked for by. */
typedef struct cj_entry_id {
    cj_digest key;
    /* A cj_history's. Like NVRTC's fingerprint it is no part of the key, so that a machine which
     * has neither nvcc nor its headers finds the entry. */
    uint64_t toolchain;
} cj_entry_id;

/* Returns the bytes of the entry that this machine would write itself, aligned for any type, or
 * null. */
void *cj_cache_read(const cj_cache *cache, cj_arena *arena, cj_entry_id id, size_t *size);
/* Likewise for the best entry of any NVRTC and generator, if nothing can compile for `target`. It
 * may load NVRTC to find that out. */
void *cj_cache_read_fallback(const cj_cache *cache, const cj_target *target, cj_arena *arena,
                             cj_entry_id id, size_t *size);
/* The bytes must come from the NVRTC that is loaded. The first failure is logged. */
void cj_cache_write(cj_cache *cache, cj_entry_id id, const void *bytes, size_t size);
/* Marks an entry as just used. False if it is not there. */
bool cj_cache_touch(const cj_cache *cache, cj_entry_id id);

/* Whether what NVRTC has made of this source may be stored. The first refusal is logged. */
bool cj_cache_takes(cj_cache *cache, const cj_source *source);

/* ---- Keys ---- */

/* The request's tables are sorted by name. */
cj_digest cj_image_key(const cj_request *request);
/* The request's tables are the program's scalars, as they were declared. */
cj_digest cj_manifest_key(const cj_request *request);
/* For a report on that image. It covers the files' names too, which a report shows. */
cj_digest cj_report_key(const cj_request *request);
/* For the list of files that nvcc reads for a program. */
cj_digest cj_files_key(const cj_source *source, const cj_target *target);
/* For an expression's value. The request's tables are the program's scalars. */
cj_digest cj_expression_key(const cj_request *request, const cj_expression *expression);
/* For the winners of the trials that an image's variant has had. */
cj_digest cj_winners_key(cj_digest image_key, const char *gpu_model);

static inline cj_entry_id cj_entry_for(const cj_request *request, cj_digest key) {
    return (cj_entry_id){key, request->history->toolchain};
}

/* ---- The folder as a whole. Files that are not the cache's are never touched. ---- */

typedef struct cj_cache_usage {
    uint64_t entries, bytes;
} cj_cache_usage;

/* If the entries take more than `most_bytes`, removes the least recently used until they take
 * clearly less. Returns what is left. */
cj_cache_usage cj_cache_trim(const char *folder, uint64_t most_bytes);

#endif
