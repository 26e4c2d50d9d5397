/* Lists what a cubin defines. It is an ELF file, so libelf does the reading. */
#include <gelf.h>

#include "binary/binary.h"
#include "core/core.h"

enum {
    ENTRY_FLAG = 0x10, /* in a kernel's st_other */
    INFO_SECTION = SHT_LOPROC,
    MOST_PARAM_BYTES = 32764
};

/* NVIDIA does not document the records of .nv.info. What is read from them must add up, and the
 * driver is asked again when the kernel is loaded. */
enum { PARAM = 0x17, PARAMS_SIZE = 0x19, REGISTERS = 0x2f, LARGE_PARAM = 0x45, HAS_DATA = 4 };

typedef struct record {
    uint8_t format, attribute;
    uint16_t value; /* with HAS_DATA, the size of that */
    uint32_t data[3];
} record;

typedef struct reader {
    cj_arena *arena;
    const char *name;
    cj_contents *contents;
    Elf *elf;
    size_t section_names, symbol_names;
    Elf_Data *symbols;
} reader;

static cj_status fail_damaged(const char *name) {
    return cj_fail(CJ_ERROR_INVALID, "%s is a truncated or damaged cubin; build it again", name);
}

static const char *name_of(const reader *r, Elf_Scn *section) {
    GElf_Shdr header;
    const char *const name = gelf_getshdr(section, &header)
                                 ? elf_strptr(r->elf, r->section_names, header.sh_name)
                                 : NULL;
    return name ? name : "";
}

/* The compiler's own names have a `$` or a dot. Each of CCCL's headers leaves empty objects. */
static bool is_users(const char *name, const GElf_Sym *symbol) {
    return *name && !name[cj_identifier_length(name)] &&
           !(symbol->st_size == 1 && cj_starts_with(name, "_ZN") &&
             (strstr(name, "4cuda") || strstr(name, "6thrust") || strstr(name, "3cub")));
}

static cj_status read_constant(const reader *r, Elf_Scn *section, cj_part *part) {
    const Elf_Data *const bank = elf_rawdata(section, NULL);
    if (!bank || !bank->d_buf || bank->d_size > CJ_BANK_BYTES ||
        (uint64_t)part->offset + part->bytes > bank->d_size)
        return fail_damaged(r->name);
    part->kind = CJ_PART_CONSTANT;
    part->initial = (const unsigned char *)bank->d_buf + part->offset;
    r->contents->bank_bytes = bank->d_size;
    return CJ_OK;
}

static cj_status add_part(const reader *r, const GElf_Sym *symbol) {
    cj_contents *const contents = r->contents;
    const char *const name = elf_strptr(r->elf, r->symbol_names, symbol->st_name);
    Elf_Scn *const section = elf_getscn(r->elf, symbol->st_shndx);
    if (!name || !section || symbol->st_size == 0 || !is_users(name, symbol) ||
        cj_find_part(contents, name))
        return CJ_OK;
    if (symbol->st_size > UINT32_MAX)
        return cj_fail(CJ_ERROR_LIMIT, "\"%s\" in %s is larger than 4 GiB", name, r->name);
    cj_part *const part = &contents->parts[contents->count];
    *part = (cj_part){.name = name,
                      .kind = CJ_PART_VARIABLE,
                      .exported = GELF_ST_BIND(symbol->st_info) == STB_GLOBAL,
                      .is_static = GELF_ST_BIND(symbol->st_info) == STB_LOCAL,
                      .offset = (uint32_t)symbol->st_value,
                      .bytes = (uint32_t)symbol->st_size};
    if (GELF_ST_TYPE(symbol->st_info) == STT_FUNC)
        part->kind = symbol->st_other & ENTRY_FLAG ? CJ_PART_KERNEL : CJ_PART_FUNCTION;
    else if (strcmp(name_of(r, section), ".nv.constant3") == 0)
        CJ_TRY(read_constant(r, section, part));
    else if (!cj_starts_with(name_of(r, section), ".nv.global"))
        return CJ_OK;
    return cj_map_add(&contents->names, r->arena, name, strlen(name), contents->count++);
}

static cj_status read_symbols(reader *r, Elf_Scn *section, const GElf_Shdr *header) {
    r->symbol_names = header->sh_link;
    r->symbols = elf_getdata(section, NULL);
    if (!r->symbols || r->contents->parts)
        return fail_damaged(r->name);
    r->contents->parts =
        cj_arena_alloc(r->arena, r->symbols->d_size / sizeof(Elf64_Sym), sizeof(cj_part));
    if (!r->contents->parts)
        return cj_fail_memory();
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(r->symbols, i, &symbol); i++)
        CJ_TRY(add_part(r, &symbol));
    return CJ_OK;
}

/* ---- What other sections say of those ---- */

static bool next_record(const Elf_Data *data, size_t *at, record *read) {
    *read = (record){0};
    if (!data || !data->d_buf || *at + offsetof(record, data) > data->d_size)
        return false;
    const size_t left = data->d_size - *at;
    memcpy(read, (const char *)data->d_buf + *at, left < sizeof *read ? left : sizeof *read);
    *at += offsetof(record, data) + (read->format == HAS_DATA ? read->value : 0U);
    return true;
}

static cj_part *find_kernel(const reader *r, const char *name) {
    const uint32_t index = name ? cj_map_find(&r->contents->names, name, strlen(name)) : CJ_NONE;
    return index != CJ_NONE && r->contents->parts[index].kind == CJ_PART_KERNEL
               ? &r->contents->parts[index]
               : NULL;
}

static void read_registers(const reader *r, const Elf_Data *data) {
    record read;
    GElf_Sym symbol;
    for (size_t at = 0; next_record(data, &at, &read);) {
        cj_part *const kernel =
            read.attribute == REGISTERS && gelf_getsym(r->symbols, (int)read.data[0], &symbol)
                ? find_kernel(r, elf_strptr(r->elf, r->symbol_names, symbol.st_name))
                : NULL;
        if (kernel)
            kernel->registers = read.data[1];
    }
}

static cj_status read_params(const reader *r, const Elf_Data *data, cj_part *kernel) {
    const size_t most = data ? data->d_size / sizeof(record) : 0;
    kernel->param_count = 0;
    if (!(kernel->param_bytes = cj_arena_alloc(r->arena, most + 1, sizeof(uint32_t))))
        return cj_fail_memory();
    uint64_t end = 0;
    uint64_t total = 0;
    record read;
    for (size_t at = 0; next_record(data, &at, &read);) {
        total = read.attribute == PARAMS_SIZE ? read.value : total;
        if (read.format != HAS_DATA || (read.attribute != PARAM && read.attribute != LARGE_PARAM))
            continue;
        const uint32_t index = read.data[1] & UINT16_MAX;
        const uint32_t offset = read.data[1] >> 16;
        const uint32_t bytes =
            read.attribute == PARAM ? read.data[2] >> 18 : read.data[2] & UINT16_MAX;
        kernel->param_bytes[index < most ? index : most] = bytes;
        kernel->param_count++;
        end = offset + bytes > end ? offset + bytes : end;
    }
    bool sound = end == total && total <= MOST_PARAM_BYTES && kernel->param_count <= most;
    for (uint32_t i = 0; sound && i < kernel->param_count; i++)
        sound = kernel->param_bytes[i] > 0;
    return sound
               ? CJ_OK
               : cj_fail(CJ_ERROR_UNSUPPORTED,
                         "cannot read the parameters of kernel \"%s\" in %s; give its PTX instead",
                         kernel->name, r->name);
}

/* Both kinds of relocation start with their offset. */
static void mark_addresses(const reader *r, const Elf_Data *data, size_t each) {
    cj_contents *const contents = r->contents;
    for (size_t at = 0; data && data->d_buf && at + each <= data->d_size; at += each) {
        uint64_t offset = 0;
        memcpy(&offset, (const char *)data->d_buf + at, sizeof offset);
        for (cj_part *part = contents->parts; part < contents->parts + contents->count; part++)
            part->has_address |=
                part->kind == CJ_PART_CONSTANT && offset - part->offset < part->bytes;
    }
}

static cj_status read_section(const reader *r, Elf_Scn *section) {
    const char *const name = name_of(r, section);
    cj_part *const kernel =
        cj_starts_with(name, ".nv.info.") ? find_kernel(r, name + strlen(".nv.info.")) : NULL;
    if (kernel)
        return read_params(r, elf_rawdata(section, NULL), kernel);
    if (strcmp(name, ".nv.info") == 0)
        read_registers(r, elf_rawdata(section, NULL));
    else if (strcmp(name, ".rela.nv.constant3") == 0)
        mark_addresses(r, elf_rawdata(section, NULL), sizeof(Elf64_Rela));
    else if (strcmp(name, ".rel.nv.constant3") == 0)
        mark_addresses(r, elf_rawdata(section, NULL), sizeof(Elf64_Rel));
    return CJ_OK;
}

/* ---- The file ---- */

static bool fits(uint64_t offset, uint64_t bytes, size_t size) {
    return offset <= size && bytes <= size - offset;
}

static cj_status read_header(reader *r, size_t size) {
    GElf_Ehdr header;
    if (gelf_getclass(r->elf) != ELFCLASS64 || !gelf_getehdr(r->elf, &header))
        return fail_damaged(r->name);
    if (header.e_machine != EM_CUDA)
        return cj_fail(CJ_ERROR_INVALID,
                       "%s is code for the host; build it with nvcc -cubin or -fatbin, or if it "
                       "was built with -dc put it in CJ_LINKS",
                       r->name);
    /* The driver is given no size, so all that the tables name must be there. */
    if (!fits(header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize, size) ||
        !fits(header.e_phoff, (uint64_t)header.e_phnum * header.e_phentsize, size) ||
        elf_getshdrstrndx(r->elf, &r->section_names) != 0)
        return fail_damaged(r->name);
    r->contents->arch = (int)(header.e_flags >> (header.e_ident[EI_ABIVERSION] < 8 ? 0 : 8) & 0xff);
    r->contents->relocatable = header.e_type == ET_REL;
    return CJ_OK;
}

static cj_status read_file(reader *r, size_t size) {
    CJ_TRY(read_header(r, size));
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(r->elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_NOBITS && header.sh_type <= INFO_SECTION &&
             !fits(header.sh_offset, header.sh_size, size)))
            return fail_damaged(r->name);
        CJ_TRY(header.sh_type == SHT_SYMTAB ? read_symbols(r, section, &header) : CJ_OK);
    }
    if (!r->symbols)
        return fail_damaged(r->name);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(r->elf, section));)
        CJ_TRY(read_section(r, section));
    return CJ_OK;
}

static void start_libelf(void) {
    (void)elf_version(EV_CURRENT);
}

cj_status cj_read_cubin(cj_arena *arena, const char *name, cj_bytes cubin, cj_contents *contents) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *contents = (cj_contents){0};
    /* Names and initial values point into this copy. */
    char *const copy = cj_arena_string(arena, cubin.data, cubin.size);
    if (!copy)
        return cj_fail_memory();
    pthread_once(&once, start_libelf);
    reader r = {.arena = arena, .name = name, .contents = contents};
    r.elf = elf_memory(copy, cubin.size);
    const cj_status status = r.elf ? read_file(&r, cubin.size) : fail_damaged(name);
    elf_end(r.elf);
    return status;
}
