/* The test driver: a stand-in for libcuda that loads real cubins and computes nothing.
 *
 * It holds all queued work back until something waits, and then runs the streams in a seeded random
 * order that their events allow. Each launch records the parameters and bank that it would read,
 * and the device memory or the part of the window that they point to. The one kernel that it plays
 * is the library's check of short windows, which it does not record. */
#ifndef TESTS_FAKECUDA_H
#define TESTS_FAKECUDA_H

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>

/* The block size that it suggests for any kernel. */
enum { FAKE_BEST_BLOCK = 512 };

typedef struct fake_bytes {
    char *name; /* a constant's; null for a parameter */
    unsigned char *data;
    size_t size;
    /* If it holds an address in device memory, or a place in the window: what lay from there on, up
     * to 1 KiB. `live` leads to all of that, until the launch has run. */
    unsigned char *pointee;
    size_t pointee_size;
    const void *live;
    bool rides; /* that is in the window */
} fake_bytes;

typedef struct fake_launch {
    fake_bytes *params, *constants; /* the window is not among them */
    size_t param_count, constant_count;
    int device;
    size_t window_bytes, window_sent; /* as declared, and as far as the launch gave it */
    unsigned blocks;
} fake_launch;

/* What becomes of a block of parameters that ends inside the last one. */
typedef enum fake_short_blocks {
    FAKE_SHORT_WORKS,
    FAKE_SHORT_REFUSED,
    FAKE_SHORT_OVERRUN, /* the whole is read, whatever the size says */
    FAKE_SHORT_GARBLED  /* it is taken, but of a long one only the start arrives */
} fake_short_blocks;

/* Read and write it only while no other thread is in the driver. */
typedef struct fake_state {
    /* Set by tests. */
    int driver_version; /* 0 is as new as any NVRTC */
    int devices;        /* 0 is one; at most two */
    int arch;           /* 0 is 90 */
    unsigned resets;    /* each gives contexts new ids */
    unsigned seed;
    bool shares_page_tables; /* copies then read their source as late as they may */
    bool scatters_constants; /* the bank is not laid out in the order declared */
    bool frees_do_not_wait, unloads_do_not_wait; /* for queued work, which nothing promises */
    fake_short_blocks short_blocks;
    bool pads_params;     /* the last lies further on than the cubin says */
    unsigned green_share; /* if not 0, new streams are a green context's, with so many SMs */
    CUresult sticky;      /* what every call in a context fails with */
    void (*run)(const fake_launch *launch); /* plays the kernel; launches are then not kept */
    float (*duration)(const fake_bytes *params, size_t count); /* of a launch, in milliseconds */
    size_t memory_limit;                                       /* 0 for none */
    const char *failing_call;                                  /* fails once, with `failure` */
    bool (*fails)(const char *function); /* asked about every call; likewise */
    CUresult failure;
    /* While it says so, `failing_call` is kept for later, and no wait or allocation counts. */
    bool (*is_exempt)(void);

    /* Kept by the driver. */
    fake_launch *launches; /* those that have run, in that order */
    size_t launch_count;
    int modules, events, buffers, context_references; /* live now */
    size_t memory;
    int loads, waits, allocations;
    size_t calls, records; /* of any function, and of cuEventRecord */
    int window_checks;     /* launches of that check, refused ones too */
    int event_waits;       /* calls of cuStreamWaitEvent */
    int held_up;           /* times that a stream was made to wait for another's unfinished work */
    int stale_uses;        /* of freed memory or an unloaded module, by work as it ran */
    int context_waits;     /* among the waits; each would end all captures */
    int strict_waits;      /* or queries, outside the relaxed mode; each would end other threads' */
} fake_state;

fake_state *fake_driver_state(void);

/* For tests in other languages, which then need not mirror these structs. */
void fake_set_devices(int count);
/* Drops the launches so far. Later ones are kept only if `keep`. */
void fake_forget_launches(bool keep);
size_t fake_launch_count(void);
/* A launch's parameter or constant, or null if it has none such. */
const void *fake_param_bytes(size_t launch, size_t index, size_t *size);
const void *fake_constant_bytes(size_t launch, const char *name, size_t *size);
/* Modules, buffers and references to contexts. */
int fake_live_resources(void);

#endif
