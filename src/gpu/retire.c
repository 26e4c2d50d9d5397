/* Frees what launches in flight may still use, once they have finished.
 *
 * A wait for the context, or an event of the context's, would end every capture that is under way.
 * A stream may have been destroyed since its launch. So the documented way is an event after every
 * launch, and the lanes have those. But that slows a launch, and in NVIDIA's drivers cuMemFree
 * waits for all queued work. As that is not promised, launches leave the event out only after the
 * engine has seen it happen. Nothing relies on cuModuleUnload waiting. */
#include "gpu/internal.h"

/* ---- Waits for all queued work ---- */

static void note_wait(cj_gpu *gpu, uint64_t number) {
    uint64_t done = gpu->waits_done;
    while (done < number && !atomic_compare_exchange_weak(&gpu->waits_done, &done, number))
        continue;
}

CUresult cj_gpu_free_memory(cj_gpu *gpu, CUdeviceptr address) {
    const uint64_t number = ++gpu->waits_begun;
    const CUresult result = gpu->cu->cuMemFree(address);
    if (result == CUDA_SUCCESS && gpu->frees_wait)
        note_wait(gpu, number);
    return result;
}

CUresult cj_gpu_wait_for_all(cj_gpu *gpu) {
    const uint64_t number = ++gpu->waits_begun;
    const CUresult result = gpu->cu->cuCtxSynchronize();
    if (result == CUDA_SUCCESS)
        note_wait(gpu, number);
    return result;
}

/* ---- The queue ---- */

void cj_gpu_retire(cj_gpu *gpu, cj_retiree *retiree) {
    _Atomic(cj_retiree *) *const queue = retiree->is_module ? &gpu->retired_modules : &gpu->retired;
    retiree->next = atomic_load(queue);
    while (!atomic_compare_exchange_weak(queue, &retiree->next, retiree))
        continue;
}

static void destroy_all(cj_gpu *gpu, cj_retiree *list, bool alive) {
    for (cj_retiree *next = NULL; list; list = next) {
        next = list->next;
        list->destroy(gpu, list, alive && !list->in_use);
    }
}

static void retire_all(cj_gpu *gpu, cj_retiree *list) {
    for (cj_retiree *next = NULL; list; list = next) {
        next = list->next;
        cj_gpu_retire(gpu, list);
    }
}

/* Sees that launches with no event have finished, by freeing a byte if nothing else was freed.
 * After a fault, nothing runs. */
static bool finish_unrecorded(cj_gpu *gpu, uint64_t waits_begun) {
    enum { TRIES = 2 };
    for (int i = 0; i < TRIES && gpu->frees_wait && !cj_gpu_has_finished(gpu, waits_begun); i++) {
        CUdeviceptr byte = 0;
        CUresult result = gpu->cu->cuMemAlloc(&byte, 1);
        if (result == CUDA_SUCCESS)
            result = cj_gpu_free_memory(gpu, byte);
        if (cj_driver_is_lost(result))
            return true;
    }
    return !gpu->frees_wait || cj_gpu_has_finished(gpu, waits_begun);
}

cj_status cj_gpu_finish_unrecorded(cj_gpu *gpu) {
    const CUstreamCaptureMode mode = cj_gpu_relax(gpu);
    const bool finished = finish_unrecorded(gpu, gpu->waits_begun);
    cj_gpu_unrelax(gpu, mode);
    return finished
               ? CJ_OK
               : cj_fail(CJ_ERROR_MEMORY, "cannot wait for another stream's launches, as that "
                                          "takes a byte of GPU memory; free some, and try again");
}

static void drain(cj_gpu *gpu, bool closing) {
    cj_retiree *const modules = gpu->frozen ? NULL : atomic_exchange(&gpu->retired_modules, NULL);
    cj_retiree *const others = atomic_exchange(&gpu->retired, NULL);
    if (!modules && !others)
        return;
    const uint64_t waits_begun = gpu->waits_begun;
    bool pushed = false;
    const bool alive = cj_gpu_is_alive(gpu) && cj_gpu_enter(gpu, &pushed) == CJ_OK;
    const CUstreamCaptureMode mode = cj_gpu_relax(gpu);
    if (alive && gpu->globals)
        cj_lanes_finish(gpu, &gpu->globals->lanes);
    destroy_all(gpu, others, alive);
    const bool finished = alive && modules && finish_unrecorded(gpu, waits_begun);
    if (finished || !alive || closing)
        destroy_all(gpu, modules, finished);
    else
        retire_all(gpu, modules);
    cj_gpu_unrelax(gpu, mode);
    cj_gpu_leave(gpu, pushed);
}

void cj_gpu_drain(cj_gpu *gpu) {
    drain(gpu, false);
}

void cj_gpu_drain_for_good(cj_gpu *gpu) {
    drain(gpu, true);
}
