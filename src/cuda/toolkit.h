/* Where the CUDA toolkit keeps its headers. */
#ifndef CJ_CUDA_TOOLKIT_H
#define CJ_CUDA_TOOLKIT_H

#include "cuda/library.h"

bool cj_is_toolkit_include(const char *folder);

/* Prefers the toolkit that this NVRTC came with. Leaves `folder` empty if there is none. */
void cj_find_toolkit_include(const cj_shared_library *nvrtc, char folder[PATH_MAX]);

/* Whether the name starts as those of NVIDIA's own headers do. */
bool cj_is_toolkit_header(const char *name);

bool cj_folder_holds(const char *folder, const char *file);

#endif
