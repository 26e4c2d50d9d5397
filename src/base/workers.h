/* The process's background threads. They start when there is work, and end when there is none.
 * exit() drops what is queued and waits for what runs. fork() waits for what runs. */
#ifndef CJ_BASE_WORKERS_H
#define CJ_BASE_WORKERS_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "base/error.h"

/* The start of one block from malloc(), which is freed once the job has run or is dropped. */
typedef struct cj_job {
    TAILQ_ENTRY(cj_job) link;
    void (*run)(struct cj_job *job);
    const void *owner, *group;
    atomic_bool cancelled; /* a long job should look at it between steps */
} cj_job;

/* Takes the job over, even if it fails. */
cj_status cj_workers_submit(cj_job *job);
/* Drops the owner's queued jobs, and waits for its running ones. */
void cj_workers_cancel(const void *owner);
/* Returns once the group has no job. */
void cj_workers_wait(const void *group);

/* Starts a thread with a stack that is large enough for a compiler, and with no signals. */
int cj_start_thread(pthread_t *thread, void *(*start)(void *), void *argument);

#endif
