/* Tells which NVRTC this machine has, without loading it. */
#ifndef CJ_CUDA_FINGERPRINT_H
#define CJ_CUDA_FINGERPRINT_H

#include <stdint.h>

/* From the size and first bytes of the file that would be loaded, or 0 if none is found. Copies of
 * one release give the same. `driver_version` is 0 with no driver. */
uint64_t cj_nvrtc_fingerprint(int driver_version);

#endif
