/* Writes the results of a compile as an image, and checks an image that was read from disk. */
#include <elf.h>

#include "compile/internal.h"

/* ---- Packing ---- */

/* A value falls short of a fixed constant, of a bound, or of the byte that stands for an empty
 * array. */
static bool is_staged(const cj_image_constant *constant, const cj_spec_table *table) {
    return constant->home == CJ_HOME_PARAMS &&
           (constant->type.capacity > 0 || constant->bytes == 1 || table->ragged ||
            table->length == CJ_LENGTH_BOUNDED);
}

typedef struct packer {
    cj_text out;
    const cj_request *request;
    const cj_unit *unit;
    const cj_layout *layout;
    cj_image header;
    cj_image_constant *constants;
    cj_image_variable *variables;
    cj_image_size *sizes;
    uint64_t compiled_in;
} packer;

static uint32_t add_block(cj_text *out, const void *bytes, size_t size) {
    cj_text_add_bytes(out, NULL, cj_align_up(out->length, sizeof(max_align_t)) - out->length);
    const size_t offset = out->length;
    cj_text_add_bytes(out, bytes, size);
    return (uint32_t)offset;
}

static uint32_t add_string(cj_text *out, const char *string) {
    const size_t offset = out->length;
    cj_text_add_bytes(out, string, strlen(string) + 1);
    return (uint32_t)offset;
}

/* Returns 0 if the symbol starts out as zeros. */
static uint32_t add_initial(cj_text *out, const cj_symbol *symbol, uint64_t *hash) {
    if (!symbol->variable.initialiser || symbol->variable.unsized)
        return 0;
    const uint32_t offset = add_block(out, NULL, symbol->variable.bytes);
    if (!out->failed) {
        cj_ptx_initial_bytes(symbol, out->data + offset, symbol->variable.bytes);
        *hash = cj_hash(out->data + offset, symbol->variable.bytes);
    }
    return offset;
}

static cj_image_constant *add_constant(packer *p, uint32_t symbol, const char *name,
                                       const char *reason) {
    cj_image_constant *const constant = &p->constants[p->header.constant_count++];
    constant->name = add_string(&p->out, name);
    constant->symbol = add_string(&p->out, p->unit->ptx.symbols[symbol].name);
    constant->reason = add_string(&p->out, reason);
    constant->value = p->layout->value_of[symbol];
    if (constant->value != CJ_NONE)
        constant->type = p->unit->probes.constants[constant->value].type;
    return constant;
}

static const char *reason_for_code(const cj_plan_table *table) {
    return table->home == CJ_HOME_BANK ? "its values are compiled in; a read whose index is not "
                                         "known uses a copy in the bank"
                                       : "its values are compiled in; a read whose index is not "
                                         "known uses a copy in global memory";
}

/* The front end leaves no trace of a table whose reads it has all replaced. */
static void add_unread(packer *p, uint32_t index) {
    const bool is_baked = cj_is_baked(&p->request->spec->tables[index]) && p->request->has_values;
    cj_image_constant *const constant =
        add_constant(p, p->unit->probes.constants[index].symbol, p->request->names[index],
                     is_baked ? "its values are compiled in, and no read of it is left"
                              : "the kernel does not read it");
    constant->home = is_baked ? CJ_HOME_CODE : CJ_HOME_AUTO;
    constant->declaration = add_string(&p->out, "");
}

static const cj_image_constant *add_table(packer *p, const cj_plan_table *table) {
    const bool in_code = cj_is_in_code(table);
    cj_image_constant *const constant =
        add_constant(p, table->tag, table->name, in_code ? reason_for_code(table) : table->reason);
    constant->home = in_code ? CJ_HOME_CODE : table->home;
    constant->offset = (uint32_t)table->offset;
    constant->bytes = table->has_pointer && table->bounded ? 0 : (uint32_t)table->bytes;
    constant->rides = table->rides;
    constant->alignment = (uint32_t)table->alignment;
    constant->reads = table->reads;
    constant->on_device = table->on_device;
    const cj_use *const use = &p->layout->flow.uses[table->tag];
    const bool is_rerouted = p->layout->loads && p->layout->plan.has_window && !use->unclear &&
                             (table->reads != CJ_READS_UNIFORM || table->bounded);
    constant->constant_loads =
        (table->home == CJ_HOME_BANK || (table->home == CJ_HOME_PARAMS && !is_rerouted)) &&
        !table->by_warp && !use->generic_loads && !use->lost;
    constant->declaration = (uint32_t)p->out.length;
    const cj_placement placement = cj_placement_of(table);
    cj_ptx_write_declaration(&p->out, &p->unit->ptx, &placement);
    cj_text_add_bytes(&p->out, NULL, 1);
    if (table->bound && !table->absent)
        constant->initial =
            add_initial(&p->out, &p->unit->ptx.symbols[table->tag], &constant->initial_hash);
    return constant;
}

static bool is_variable(const packer *p, const cj_plan_table *table) {
    return p->unit->ptx.symbols[table->tag].kind == CJ_SYMBOL_GLOBAL;
}

static bool is_size(const packer *p, const cj_plan_table *table) {
    return p->layout->sizes[table->tag].array != CJ_NONE;
}

/* Returns its index among the pointers and sizes. */
static uint32_t add_size(packer *p, cj_size_symbol size) {
    const uint32_t value = p->layout->value_of[size.array];
    p->sizes[p->header.size_count] =
        (cj_image_size){value, size.kind, p->unit->probes.constants[value].type.element.size};
    return p->header.pointer_count + p->header.size_count++;
}

static cj_image_constant *add_internal(packer *p, const cj_plan_table *table, uint32_t index) {
    cj_image_constant *const constant = add_constant(p, table->tag, table->name, "");
    constant->value = p->header.value_count + index;
    constant->home = table->slot_home;
    constant->offset = (uint32_t)table->offset;
    constant->bytes = table->has_pointer ? CJ_POINTER_BYTES : (uint32_t)table->bytes;
    constant->internal = true;
    if (table->absent && table->slot_home == CJ_HOME_BANK)
        constant->initial =
            add_initial(&p->out, &p->unit->ptx.symbols[table->tag], &constant->initial_hash);
    return constant;
}

/* A bounded table in shared memory has its size after its address. */
static void add_count(packer *p, const cj_plan_table *table) {
    cj_image_constant *const count =
        add_internal(p, table, add_size(p, (cj_size_symbol){table->tag, CJ_SIZE_BYTES}));
    count->offset += CJ_POINTER_BYTES;
    count->bytes = sizeof(uint32_t);
    p->header.param_count++;
}

static void add_window(packer *p) {
    const cj_plan *const plan = &p->layout->plan;
    const uint32_t name = add_string(&p->out, CJ_WINDOW_NAME);
    p->constants[p->header.constant_count++] =
        (cj_image_constant){.name = name,
                            .symbol = name,
                            .reason = name,
                            .value = CJ_NONE,
                            .home = CJ_HOME_PARAMS,
                            .offset = (uint32_t)(plan->param_bytes - plan->window_bytes),
                            .bytes = (uint32_t)plan->window_bytes,
                            .internal = true,
                            .rides = true};
    p->header.param_count++;
}

static bool is_in_global(const packer *p, const cj_plan_table *table) {
    return table->has_pointer && !table->absent && !is_variable(p, table);
}

static void add_slots(packer *p, cj_home home, uint32_t *count) {
    const cj_plan *const plan = &p->layout->plan;
    uint32_t next_table = 0;
    uint32_t next_variable = p->header.global_count;
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        const uint32_t pointer = is_variable(p, table) ? next_variable++ : next_table;
        next_table += is_in_global(p, table);
        if (!table->bound || table->slot_home != home ||
            (home == CJ_HOME_BANK && !p->layout->used[table->tag]))
            continue;
        ++*count;
        if (table->absent)
            (void)add_internal(p, table, p->header.extra_count - 1);
        else if (table->has_pointer)
            (void)add_internal(p, table, pointer);
        else if (is_size(p, table))
            (void)add_internal(p, table, add_size(p, p->layout->sizes[table->tag]));
        else if (is_staged(add_table(p, table),
                           &p->request->spec->tables[p->layout->value_of[table->tag]]))
            p->header.staged_bytes += (uint32_t)table->bytes;
        if (table->has_pointer && table->bounded)
            add_count(p, table);
        if (home == CJ_HOME_BANK)
            p->header.upload_bytes = (uint32_t)(table->offset + cj_table_slot_bytes(table));
    }
}

static void add_constants(packer *p) {
    const cj_plan *const plan = &p->layout->plan;
    const bool *const used = p->layout->used;
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++) {
        p->header.pointer_count += table->has_pointer && !table->absent;
        p->header.global_count += is_in_global(p, table);
        p->header.extra_count += (table->has_pointer || is_size(p, table)) && !table->absent;
        p->header.extra_count += table->has_pointer && table->bounded;
    }
    p->header.extra_count += p->header.shared_module != 0;
    add_slots(p, CJ_HOME_PARAMS, &p->header.param_count);
    if (plan->window_bytes > 0)
        add_window(p);
    add_slots(p, CJ_HOME_BANK, &p->header.upload_count);
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++)
        if (is_in_global(p, table))
            (void)add_table(p, table);
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++)
        if ((!table->bound || table->absent) && used[table->tag] && !is_size(p, table))
            (void)add_table(p, table);
    for (uint32_t i = 0; i < p->request->spec->count; i++)
        if (!p->request->spec->tables[i].scalar && !used[p->unit->probes.constants[i].symbol])
            add_unread(p, i);
}

/* Of the lengths and scalars that the code could see. */
static cj_status hash_compiled_in(packer *p) {
    const cj_ptx *const ptx = &p->unit->ptx;
    bool *const traced = cj_arena_alloc(p->out.arena, ptx->symbol_count, sizeof *traced);
    if (!traced)
        return cj_fail_memory();
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        if (cj_is_length_trace(&ptx->symbols[i]) && cj_ptx_pointee(&ptx->symbols[i]) != CJ_NONE)
            traced[cj_ptx_pointee(&ptx->symbols[i])] = true;
    for (size_t i = 0; i < p->request->spec->count; i++) {
        const cj_spec_table *const table = &p->request->spec->tables[i];
        const char *const name = p->request->names[i];
        const cj_probed_constant *const constant = &p->unit->probes.constants[i];
        const uint64_t words[] = {cj_hash(name, strlen(name)), table->bytes, table->detail};
        if (table->scalar || (table->length == CJ_LENGTH_EXACT && constant->type.capacity == 0 &&
                              traced[constant->symbol]))
            p->compiled_in += cj_hash(words, sizeof words);
    }
    return CJ_OK;
}

static cj_status add_variable(packer *p, uint32_t index, const char *obstacle) {
    const cj_symbol *const symbol = &p->unit->ptx.symbols[index];
    const cj_use *const use = &p->layout->flow.uses[index];
    const bool in_module = p->layout->indirect && p->layout->indirect[index];
    const char *const key = in_module ? symbol->name : cj_stable_name(p->out.arena, symbol->name);
    if (!key)
        return cj_fail_memory();
    cj_image_variable *const variable = &p->variables[p->header.variable_count++];
    variable->name = add_string(&p->out, cj_symbol_label(p->out.arena, symbol));
    variable->key = add_string(&p->out, key);
    variable->writable = use->stored_to || use->lost;
    if (in_module)
        return CJ_OK;
    if (obstacle) {
        /* An initialiser is an obstacle to all; past any other, another kernel or the host may
         * write. */
        variable->writable |= cj_ptx_pointee(symbol) == CJ_NONE;
        variable->obstacle = add_string(&p->out, obstacle);
        return CJ_OK;
    }
    variable->bytes = (uint32_t)symbol->variable.bytes;
    variable->initial = add_initial(&p->out, symbol, &variable->meaning);
    /* The compiler shrinks a static that is only ever given one value to a flag that stands for it.
     */
    if (cj_is_function_static(symbol->name) && variable->bytes == 1)
        variable->meaning += p->compiled_in;
    return CJ_OK;
}

static cj_status add_variables(packer *p) {
    const cj_plan *const plan = &p->layout->plan;
    const cj_flow *const flow = &p->layout->flow;
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++)
        if (is_variable(p, table))
            CJ_TRY(add_variable(p, table->tag, NULL));
    for (uint32_t i = 0; i < p->unit->ptx.symbol_count; i++) {
        const cj_symbol *const symbol = &p->unit->ptx.symbols[i];
        if (!flow->reached[i] || !cj_is_program_variable(symbol))
            continue;
        const char *const obstacle =
            p->unit->cubin.data ? "" : cj_variable_obstacle(symbol, &flow->uses[i]);
        if (obstacle && (p->layout->used[i] || p->layout->indirect[i]))
            CJ_TRY(add_variable(p, i, obstacle));
    }
    return CJ_OK;
}

static cj_status check_size(uint64_t bytes) {
    return bytes > UINT32_MAX
               ? cj_fail(CJ_ERROR_LIMIT,
                         "the compiled kernel and its initial values are larger than 4 GiB")
               : CJ_OK;
}

/* A few bytes of PTX can initialise a gigabyte, so these are added up before any is written. */
static uint64_t initial_bytes(const cj_ptx *ptx, const cj_plan *plan) {
    uint64_t bytes = 0;
    for (const cj_plan_table *table = plan->tables; table < plan->tables + plan->count; table++)
        if (table->bound && ptx->symbols[table->tag].variable.initialiser)
            bytes += ptx->symbols[table->tag].variable.bytes;
    return bytes;
}

uint16_t cj_instances_mark(const cj_request *request) {
    cj_digest digest = {0};
    for (size_t i = 0; i < request->instances.count; i++)
        cj_digest_text(&digest, request->instances.items[i]);
    return (uint16_t)(1 + digest.low % UINT16_MAX);
}

cj_status cj_pack_image(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                        const cj_layout *layout, const cj_cubin *cubin, cj_image **image) {
    const cj_plan *const plan = &layout->plan;
    CJ_TRY(check_size(initial_bytes(&unit->ptx, plan)));
    packer p = {{.arena = arena},
                request,
                unit,
                layout,
                {.arg_count = (uint16_t)unit->probes.arg_count,
                 .shared_module = layout->indirect ? cj_instances_mark(request) : 0,
                 .bank_bytes = (uint32_t)plan->bank_bytes,
                 .param_bytes = (uint32_t)plan->param_bytes,
                 .value_count = request->spec->count},
                cj_arena_alloc(arena, 3 * plan->count + request->spec->count + 1,
                               sizeof(cj_image_constant)),
                cj_arena_alloc(arena, unit->ptx.symbol_count, sizeof(cj_image_variable)),
                cj_arena_alloc(arena, plan->count, sizeof(cj_image_size)),
                0};
    if (!p.constants || !p.variables || !p.sizes)
        return cj_fail_memory();
    cj_image *const header = &p.header;
    (void)add_block(&p.out, NULL, sizeof *header);
    add_constants(&p);
    CJ_TRY(hash_compiled_in(&p));
    CJ_TRY(add_variables(&p));
    header->entry =
        add_string(&p.out, request->kernel ? unit->ptx.symbols[unit->probes.kernel].name : "");
    header->assembler = add_string(&p.out, cubin->assembler);
    header->args =
        add_block(&p.out, unit->probes.args,
                  header->arg_count * sizeof(cj_type) * (request->source->is_ptx ? 1 : 2));
    header->constants =
        add_block(&p.out, p.constants, header->constant_count * sizeof *p.constants);
    header->variables =
        add_block(&p.out, p.variables, header->variable_count * sizeof *p.variables);
    header->sizes = add_block(&p.out, p.sizes, header->size_count * sizeof *p.sizes);
    header->cubin = add_block(&p.out, cubin->bytes, cubin->size);
    header->bytes = (uint32_t)p.out.length;
    if (p.out.failed)
        return cj_fail_memory();
    CJ_TRY(check_size(p.out.length));
    *image = memcpy(p.out.data, header, sizeof *header);
    return CJ_OK;
}

/* ---- Checking ---- */

/* A checksum shows that an entry is as it was written, but not that it was written well. */

/* Moves `*end` past an array, if that starts at or after it. */
static bool follows(uint64_t *end, uint32_t offset, uint32_t count, size_t size) {
    const bool in_order = offset >= *end && offset % sizeof(uint64_t) == 0;
    *end = offset + (uint64_t)count * size;
    return in_order;
}

/* Strings and initial values come first and end with a NUL. Nothing overlaps, so that changing an
 * index changes nothing else. */
static bool has_sound_blocks(const cj_image *image) {
    uint64_t end = sizeof *image + 1;
    return follows(&end, image->args, image->arg_count, sizeof(cj_type)) &&
           follows(&end, image->constants, image->constant_count, sizeof(cj_image_constant)) &&
           follows(&end, image->variables, image->variable_count, sizeof(cj_image_variable)) &&
           follows(&end, image->sizes, image->size_count, sizeof(cj_image_size)) &&
           follows(&end, image->cubin, 1, 1) && end <= image->bytes &&
           *(const char *)cj_image_at(image, image->args - 1) == '\0';
}

/* The driver is given no size. It finds a cubin's end from its tables, and that of PTX, which a GPU
 * newer than NVRTC gets, by a NUL. */
static bool has_sound_cubin(const cj_image *image) {
    const char *const text = cj_image_at(image, image->cubin);
    const Elf64_Ehdr *const elf = cj_image_at(image, image->cubin);
    const uint64_t size = image->bytes - image->cubin;
    if (text[size - 1] == '\0' && cj_starts_with(text, ".version"))
        return true;
    return size >= sizeof *elf && memcmp(elf->e_ident, ELFMAG, SELFMAG) == 0 &&
           elf->e_shoff <= size && elf->e_phoff <= size &&
           (uint64_t)elf->e_shnum * elf->e_shentsize <= size - elf->e_shoff &&
           (uint64_t)elf->e_phnum * elf->e_phentsize <= size - elf->e_phoff;
}

static bool is_string(const cj_image *image, uint32_t offset) {
    return offset >= sizeof *image && offset < image->args;
}

static bool is_initial(const cj_image *image, uint32_t offset, uint32_t bytes) {
    return offset == 0 || (is_string(image, offset) && bytes <= image->args - offset);
}

/* Launches size arrays on their stacks by these. */
static bool has_sound_counts(const cj_image *image, size_t value_count) {
    const uint64_t slots = (uint64_t)image->param_count + image->upload_count;
    const bool shared = image->shared_module != 0;
    return image->value_count == value_count &&
           slots + image->global_count <= image->constant_count &&
           image->global_count <= image->pointer_count &&
           image->pointer_count - image->global_count <= image->variable_count &&
           image->extra_count == (uint64_t)image->pointer_count + image->size_count + shared &&
           image->extra_count <= slots + shared && !(shared && image->staged_bytes > 0) &&
           image->upload_bytes <= image->bank_bytes && image->bank_bytes <= CJ_BANK_BYTES &&
           image->param_bytes <= cj_param_limit(INT32_MAX, INT32_MAX, 0);
}

/* Whether a bound constant that the kernel uses has the room that its value needs. */
static bool suits(const cj_image *image, const cj_image_constant *constant,
                  const cj_spec_table *table) {
    if (constant->on_device != table->on_device ||
        (table->on_device && constant->home == CJ_HOME_PARAMS) || constant->alignment == 0 ||
        (constant->alignment & (constant->alignment - 1)) != 0)
        return false;
    if (constant->type.capacity > 0)
        return constant->bytes == constant->type.capacity;
    /* One that takes any length takes this one. */
    if (constant->bytes == 0)
        return !constant->initial &&
               (constant->home == CJ_HOME_GLOBAL ||
                (constant->home == CJ_HOME_SHARED && table->length == CJ_LENGTH_BOUNDED));
    /* It may have a share of the bank, which each launch checks. */
    if (constant->home == CJ_HOME_BANK || image->shared_module)
        return constant->home == CJ_HOME_BANK;
    if (table->length == CJ_LENGTH_BOUNDED)
        return constant->bytes == table->bytes;
    return table->length == CJ_LENGTH_EXACT && constant->bytes == cj_exact_bytes(table);
}

/* The part of the list that a bound constant belongs in. */
static cj_home part_for(const cj_image_constant *constant, const cj_spec_table *table) {
    if (constant->home == CJ_HOME_CODE && cj_is_baked(table))
        return CJ_HOME_AUTO;
    return constant->home == CJ_HOME_SHARED ? CJ_HOME_GLOBAL : constant->home;
}

/* `home` is what its place in the list implies; CJ_HOME_AUTO for those that no launch sends. */
static bool is_sound_constant(const cj_image *image, const cj_image_constant *constant,
                              cj_home home, const cj_spec *spec) {
    if (!is_string(image, constant->name) || !is_string(image, constant->symbol) ||
        !is_string(image, constant->reason) || !cj_facts_of(constant->home) ||
        (unsigned)constant->reads > CJ_READS_DIVERGENT ||
        !is_initial(image, constant->initial, constant->bytes))
        return false;
    if (constant->internal && constant->rides)
        return constant == cj_image_window(image) && constant->value == CJ_NONE &&
               constant->home == home && !image->shared_module && image->global_count > 0 &&
               constant->bytes >= CJ_VECTOR_BYTES;
    if (constant->rides && (home != CJ_HOME_GLOBAL || constant->on_device))
        return false;
    /* A window is packed by whether each is a pointer or a size. */
    if (constant->internal && cj_image_window(image) &&
        constant->bytes != (constant->value - image->value_count < image->pointer_count
                                ? CJ_POINTER_BYTES
                                : sizeof(uint32_t)))
        return false;
    if (constant->internal)
        return constant->home == home && (home == CJ_HOME_PARAMS || home == CJ_HOME_BANK) &&
               constant->value >= image->value_count &&
               constant->value - image->value_count < image->extra_count && constant->bytes > 0 &&
               (constant->bytes <= CJ_POINTER_BYTES ||
                (image->shared_module && home == CJ_HOME_BANK)) &&
               !constant->on_device;
    if (!is_string(image, constant->declaration))
        return false;
    if (constant->value == CJ_NONE)
        return home == CJ_HOME_AUTO;
    if (constant->value >= image->value_count)
        return false;
    const cj_spec_table *const table = &spec->tables[constant->value];
    return !table->scalar && constant->type.element.size > 0 &&
           constant->type.capacity <= CJ_MAX_VALUE_BYTES &&
           (constant->type.capacity > 0 || table->length != CJ_LENGTH_DECLARED) &&
           part_for(constant, table) == home &&
           (home == CJ_HOME_AUTO || suits(image, constant, table));
}

static cj_home home_at(const cj_image *image, uint32_t index) {
    if (index < image->param_count + image->upload_count)
        return index < image->param_count ? CJ_HOME_PARAMS : CJ_HOME_BANK;
    return index - image->param_count - image->upload_count < image->global_count ? CJ_HOME_GLOBAL
                                                                                  : CJ_HOME_AUTO;
}

static bool has_sound_constants(const cj_image *image, const cj_spec *spec) {
    const cj_image_constant *const constants = cj_image_constants(image);
    uint64_t param_end = 0;
    uint64_t bank_end = 0;
    uint64_t staged = 0;
    for (uint32_t i = 0; i < image->constant_count; i++) {
        const cj_image_constant *const constant = &constants[i];
        const cj_home home = home_at(image, i);
        if (!is_sound_constant(image, constant, home, spec))
            return false;
        if (home != CJ_HOME_PARAMS && home != CJ_HOME_BANK)
            continue;
        uint64_t *const end = home == CJ_HOME_PARAMS ? &param_end : &bank_end;
        if (constant->offset < *end)
            return false;
        *end = (uint64_t)constant->offset + constant->bytes;
        if (!constant->internal && is_staged(constant, &spec->tables[constant->value]))
            staged += constant->bytes;
    }
    return param_end <= image->param_bytes && bank_end == image->upload_bytes &&
           staged == image->staged_bytes;
}

static bool has_sound_extras(const cj_image *image) {
    const cj_image_variable *const variables = cj_image_at(image, image->variables);
    const cj_image_size *const sizes = cj_image_at(image, image->sizes);
    for (const cj_image_variable *v = variables; v < variables + image->variable_count; v++)
        if (!is_string(image, v->name) || !is_string(image, v->key) ||
            (v->obstacle && !is_string(image, v->obstacle)) || v->bytes > CJ_MAX_VALUE_BYTES ||
            !is_initial(image, v->initial, v->bytes))
            return false;
    for (const cj_image_size *size = sizes; size < sizes + image->size_count; size++)
        if (size->value >= image->value_count || (unsigned)size->kind > CJ_SIZE_ELEMENTS ||
            size->element_bytes == 0)
            return false;
    return true;
}

/* An item has only pointers and sizes, and no bank. */
static bool suits_batch(const cj_image *image) {
    const cj_image_constant *const slots = cj_image_constants(image);
    for (uint32_t i = 0; i < image->param_count; i++)
        if (!slots[i].internal || slots[i].rides)
            return false;
    return image->upload_count == 0 && !image->shared_module;
}

bool cj_image_is_sound(const cj_image *image, size_t size, const cj_spec *spec) {
    return size >= sizeof *image && image->bytes == size && has_sound_blocks(image) &&
           has_sound_cubin(image) && has_sound_counts(image, spec->count) &&
           is_string(image, image->entry) && is_string(image, image->assembler) &&
           has_sound_constants(image, spec) && has_sound_extras(image) &&
           (!spec->batched || suits_batch(image));
}
