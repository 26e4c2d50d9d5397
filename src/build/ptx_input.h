/* A program that is PTX already. It has no probes, so its declarations give what they can. */
#ifndef CJ_BUILD_PTX_INPUT_H
#define CJ_BUILD_PTX_INPUT_H

#include "build/probes.h"

cj_status cj_probe_ptx(cj_arena *arena, const cj_request *request, const cj_ptx *ptx,
                       cj_probes *probes);

#endif
