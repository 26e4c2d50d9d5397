/* The compile that checks a new program has no lengths in it, so it can serve as the any-length
 * variant's too, which halves the wait for the first launch. For that it must have probed the names
 * that the launch will bind, so those are guessed from the text. A bad guess costs only time. */
#ifndef CJ_ENGINE_FIRST_H
#define CJ_ENGINE_FIRST_H

#include "engine/program.h"

/* Tries that compile, and keeps it. The unit lasts while the caller holds the check lock. */
bool cj_make_first_unit(cj_program *program, const char *kernel, cj_unit *unit);

/* If the kept unit answers the request, moves it to the arena. */
bool cj_take_first_unit(cj_arena *arena, cj_program *program, const cj_request *request,
                        cj_unit *unit);

#endif
