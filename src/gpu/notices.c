/* Values and graphs end on any thread, the driver's too, and may outlive an engine. So each leaves
 * a notice in an inbox, and the engine never has to search for what has ended. */
#include <stdlib.h>

#include "gpu/internal.h"

struct cj_inbox {
    atomic_size_t references; /* the engine's, and one for each notice that is still to be posted */
    _Atomic(cj_notice *) posted; /* the latest is first */
    cj_notice *to_take;          /* the earliest is first */
};

cj_inbox *cj_inbox_new(void) {
    cj_inbox *const inbox = calloc(1, sizeof *inbox);
    if (inbox)
        atomic_init(&inbox->references, 1);
    return inbox;
}

void cj_inbox_close(cj_inbox *inbox) {
    if (!inbox || atomic_fetch_sub(&inbox->references, 1) != 1)
        return;
    while (cj_inbox_take(inbox))
        continue;
    free(inbox);
}

cj_notice *cj_notice_new(cj_inbox *inbox, void *subject) {
    cj_notice *const notice = malloc(sizeof *notice);
    if (!notice)
        return NULL;
    *notice = (cj_notice){NULL, inbox, subject};
    atomic_fetch_add(&inbox->references, 1);
    return notice;
}

void cj_notice_post(cj_notice *notice) {
    cj_inbox *const inbox = notice->inbox;
    notice->next = atomic_load(&inbox->posted);
    while (!atomic_compare_exchange_weak(&inbox->posted, &notice->next, notice))
        continue;
    cj_inbox_close(inbox);
}

static cj_notice *reversed(cj_notice *list) {
    cj_notice *result = NULL;
    for (cj_notice *next = NULL; list; list = next) {
        next = list->next;
        list->next = result;
        result = list;
    }
    return result;
}

void *cj_inbox_take(cj_inbox *inbox) {
    if (!inbox->to_take)
        inbox->to_take = reversed(atomic_exchange(&inbox->posted, NULL));
    cj_notice *const notice = inbox->to_take;
    if (!notice)
        return NULL;
    void *const subject = notice->subject;
    inbox->to_take = notice->next;
    free(notice);
    return subject;
}
