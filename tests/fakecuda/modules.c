/* Modules, read from the cubin's ELF. */
#include <elf.h>
#include <stdint.h>

#include "internal.h"

enum {
    BANK_BYTES = 65536,
    MAX_THREADS = 1024,
    DEFAULT_SHARED_BYTES = 49152,
    /* In a kernel's .nv.info section. */
    FORMAT_SIZED = 4,
    PARAMETER = 0x17,
    CLUSTER = 0x3d,
    LARGE_PARAMETER = 0x45
};

/* Listed, so that a leak checker passes over those that the library must leave alone. */
static LIST_HEAD(, CUmod_st) modules;

static const char *section_name(const Elf64_Ehdr *elf, size_t index) {
    const Elf64_Shdr *const sections = (const Elf64_Shdr *)((const char *)elf + elf->e_shoff);
    return (const char *)elf + sections[elf->e_shstrndx].sh_offset + sections[index].sh_name;
}

static uint32_t read_bits(const unsigned char *at, size_t bytes) {
    uint32_t value = 0;
    memcpy(&value, at, bytes);
    return value;
}

/* Each record is a format, an attribute and a 16-bit field, which for one format sizes a payload.
 */
static void read_function(CUmodule module, const char *name, const unsigned char *info,
                          size_t size) {
    struct CUfunc_st function = {
        .module = module, .name = strdup(name), .shared_limit = DEFAULT_SHARED_BYTES};
    for (const unsigned char *at = info; at < info + size;
         at += 4 + (at[0] == FORMAT_SIZED ? read_bits(at + 2, 2) : 0)) {
        if (at[1] == CLUSTER)
            memcpy(function.cluster, at + 4, sizeof function.cluster);
        if (at[1] != PARAMETER && at[1] != LARGE_PARAMETER)
            continue;
        const size_t ordinal = read_bits(at + 8, 2);
        if (ordinal >= function.param_count) {
            function.param_count = ordinal + 1;
            function.params = resize(function.params, function.param_count, sizeof(fake_param));
        }
        function.params[ordinal] =
            (fake_param){read_bits(at + 10, 2),
                         at[1] == PARAMETER ? read_bits(at + 12, 4) >> 18 : read_bits(at + 12, 2)};
    }
    module->functions = resize(module->functions, module->function_count + 1, sizeof function);
    module->functions[module->function_count++] = function;
}

/* Addresses in it are not filled in. */
static void add_variable(CUmodule module, const char *name, const void *initial, size_t size) {
    module->variables = resize(module->variables, module->variable_count + 1, sizeof(fake_bytes));
    module->variables[module->variable_count++] =
        (fake_bytes){.name = strdup(name), .data = duplicate(initial, size), .size = size};
}

static void read_constants(CUmodule module, const Elf64_Ehdr *elf, const Elf64_Shdr *table) {
    const char *const file = (const char *)elf;
    const Elf64_Shdr *const sections = (const Elf64_Shdr *)(file + elf->e_shoff);
    const Elf64_Sym *const symbols = (const Elf64_Sym *)(file + table->sh_offset);
    for (const Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbol;
         symbol++) {
        if (symbol->st_size == 0 || symbol->st_shndx >= elf->e_shnum)
            continue;
        if (strcmp(section_name(elf, symbol->st_shndx), ".nv.global.init") == 0)
            add_variable(module, file + sections[table->sh_link].sh_offset + symbol->st_name,
                         file + sections[symbol->st_shndx].sh_offset + symbol->st_value,
                         symbol->st_size);
        if (strcmp(section_name(elf, symbol->st_shndx), ".nv.constant3") != 0)
            continue;
        const size_t offset = state.scatters_constants
                                  ? BANK_BYTES - symbol->st_value - symbol->st_size
                                  : symbol->st_value;
        const fake_bytes constant = {
            .name = strdup(file + sections[table->sh_link].sh_offset + symbol->st_name),
            .data = module->bank + offset,
            .size = symbol->st_size};
        memcpy(constant.data, file + sections[symbol->st_shndx].sh_offset + symbol->st_value,
               constant.size);
        module->constants = resize(module->constants, module->constant_count + 1, sizeof constant);
        module->constants[module->constant_count++] = constant;
    }
}

/* Only a module whose kernel has a window has the check. */
static void find_windows(CUmodule module) {
    struct CUfunc_st *const end = module->functions + module->function_count;
    bool has_check = false;
    for (CUfunction f = module->functions; f < end; f++)
        has_check |= strcmp(f->name, CJ_CHECK_KERNEL) == 0;
    for (CUfunction f = module->functions; f < end; f++) {
        f->has_window = has_check && f->param_count > 0;
        if (f->has_window && state.pads_params && strcmp(f->name, CJ_CHECK_KERNEL) != 0)
            f->params[f->param_count - 1].offset += CJ_VECTOR_BYTES;
    }
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    ENTER(true);
    if (memcmp(image, ELFMAG, SELFMAG) != 0)
        return CUDA_ERROR_INVALID_IMAGE;
    *module = duplicate(
        &(struct CUmod_st){.device = current_device(), .bank = resize(NULL, BANK_BYTES, 1)},
        sizeof **module);
    const Elf64_Ehdr *const elf = image;
    const Elf64_Shdr *const sections = (const Elf64_Shdr *)((const char *)image + elf->e_shoff);
    for (size_t i = 0; i < elf->e_shnum; i++) {
        const char *const name = section_name(elf, i);
        if (sections[i].sh_type == SHT_SYMTAB)
            read_constants(*module, elf, &sections[i]);
        else if (strncmp(name, ".nv.info.", strlen(".nv.info.")) == 0)
            read_function(*module, name + strlen(".nv.info."),
                          (const unsigned char *)image + sections[i].sh_offset,
                          sections[i].sh_size);
    }
    find_windows(*module);
    LIST_INSERT_HEAD(&modules, *module, link);
    state.modules++;
    state.loads++;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod) {
    ENTER_RELEASE(true);
    state.modules--;
    /* It is then kept, to catch its users. */
    hmod->unloaded = state.unloads_do_not_wait;
    if (hmod->unloaded)
        return entered;
    state.waits++;
    run_all_streams();
    for (size_t i = 0; i < hmod->constant_count; i++)
        free(hmod->constants[i].name);
    for (size_t i = 0; i < hmod->function_count; i++) {
        free(hmod->functions[i].name);
        free(hmod->functions[i].params);
    }
    free_bytes(hmod->variables, hmod->variable_count);
    free(hmod->constants);
    free(hmod->functions);
    free(hmod->bank);
    LIST_REMOVE(hmod, link);
    free(hmod);
    return entered;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    ENTER(true);
    for (*hfunc = hmod->functions; *hfunc < hmod->functions + hmod->function_count; ++*hfunc)
        if (strcmp((*hfunc)->name, name) == 0)
            return CUDA_SUCCESS;
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name) {
    ENTER(true);
    for (size_t i = 0; i < hmod->constant_count + hmod->variable_count; i++) {
        const fake_bytes *const symbol = i < hmod->constant_count
                                             ? &hmod->constants[i]
                                             : &hmod->variables[i - hmod->constant_count];
        if (strcmp(symbol->name, name) == 0) {
            *dptr = (CUdeviceptr)symbol->data;
            *bytes = symbol->size;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
    ENTER(true);
    *pi = attrib == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? MAX_THREADS : 0;
    if (attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        *pi = hfunc->shared_limit;
    if (attrib >= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH &&
        attrib <= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)
        *pi = hfunc->cluster[attrib - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH];
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset,
                            size_t *paramSize) {
    ENTER(true);
    if (paramIndex >= func->param_count)
        return CUDA_ERROR_INVALID_VALUE;
    *paramOffset = func->params[paramIndex].offset;
    *paramSize = func->params[paramIndex].size;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
    ENTER(true);
    if (attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        hfunc->shared_limit = value;
    if (attrib == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)
        hfunc->allows_large_clusters = value != 0;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialBlockSize(int *minGridSize, int *blockSize, CUfunction func,
                                          CUoccupancyB2DSize blockSizeToDynamicSMemSize,
                                          size_t dynamicSMemSize, int blockSizeLimit) {
    ENTER(true);
    (void)blockSizeToDynamicSMemSize, (void)blockSizeLimit;
    *minGridSize = 1;
    *blockSize = FAKE_BEST_BLOCK;
    return dynamicSMemSize <= (size_t)func->shared_limit ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize) {
    ENTER(true);
    *numBlocks = 2048 / blockSize;
    return dynamicSMemSize <= (size_t)func->shared_limit ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
