/* How many threads and blocks suit the variant that a launch would run. */
#ifndef CJ_ENGINE_OCCUPANCY_H
#define CJ_ENGINE_OCCUPANCY_H

#include "engine/engine.h"

cj_status cj_find_occupancy(cj_kernel *kernel, const cj_launch_desc *desc, cj_occupancy *occupancy);

#endif
