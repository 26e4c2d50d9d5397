/* Each is a list of fields that starts and ends with its tag. */
#include "cuda/wire.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/fields.h"
#include "base/file.h"

static const char order_tag[] = "constjit " PACKAGE_VERSION " order";
static const char answer_tag[] = "constjit " PACKAGE_VERSION " answer";

typedef struct order_numbers {
    uint64_t seconds, bytes, header_count, option_count, to_cubin;
} order_numbers;

static cj_status write_fields(int file, cj_text *out, const char *tag) {
    const char *bytes = NULL;
    /* Again, to show that all is there. */
    cj_put_text(out, tag);
    CJ_TRY(cj_text_finish(out, &bytes));
    if (ftruncate(file, 0) != 0 || lseek(file, 0, SEEK_SET) != 0 ||
        !cj_write_whole(file, bytes, out->length))
        return cj_fail(CJ_ERROR_UNAVAILABLE, "cannot write to the isolated compiler's file: %s",
                       strerror(errno));
    return CJ_OK;
}

static cj_status take_tag(cj_fields *in, const char *tag) {
    return strcmp(cj_take_given_text(in), tag) == 0
               ? CJ_OK
               : cj_fail(CJ_ERROR_NOT_FOUND, "expected a %s", tag);
}

static cj_status read_fields(cj_arena *arena, int file, const char *tag, cj_fields *in) {
    const off_t size = lseek(file, 0, SEEK_END);
    char *const bytes = cj_arena_alloc(arena, size > 0 ? (size_t)size : 0, 1);
    if (!bytes)
        return cj_fail_memory();
    if (size < 0 || lseek(file, 0, SEEK_SET) != 0 || !cj_read_whole(file, bytes, (size_t)size))
        return cj_fail(CJ_ERROR_UNAVAILABLE, "cannot read the isolated compiler's file: %s",
                       strerror(errno));
    *in = (cj_fields){bytes, bytes + size, false};
    return take_tag(in, tag);
}

static void put_texts(cj_text *out, const char *const *texts, size_t count) {
    for (size_t i = 0; i < count; i++)
        cj_put_text(out, texts[i]);
}

static const char *const *take_texts(cj_arena *arena, cj_fields *in, size_t count) {
    const char **const texts = cj_arena_alloc(arena, count, sizeof *texts);
    for (size_t i = 0; texts && i < count; i++)
        texts[i] = cj_take_given_text(in);
    return texts;
}

cj_status cj_write_order(cj_arena *arena, int file, const cj_order *order) {
    const cj_invocation *const call = &order->call;
    const order_numbers numbers = {order->seconds, order->bytes, call->header_count,
                                   call->option_count, call->to_cubin};
    cj_text out = {.arena = arena};
    cj_put_text(&out, order_tag);
    cj_put_field(&out, &numbers, sizeof numbers);
    cj_put_text(&out, order->nvrtc_path);
    cj_put_text(&out, call->text);
    cj_put_text(&out, call->kernel);
    put_texts(&out, call->header_names, call->header_count);
    put_texts(&out, call->header_texts, call->header_count);
    put_texts(&out, call->options, call->option_count);
    return write_fields(file, &out, order_tag);
}

cj_status cj_read_order(cj_arena *arena, int file, cj_order *order) {
    cj_invocation *const call = &order->call;
    order_numbers numbers;
    cj_fields in;
    CJ_TRY(read_fields(arena, file, order_tag, &in));
    cj_take_into(&in, &numbers, sizeof numbers);
    *order = (cj_order){{.header_count = numbers.header_count,
                         .option_count = numbers.option_count,
                         .to_cubin = numbers.to_cubin},
                        cj_take_given_text(&in),
                        numbers.seconds,
                        numbers.bytes};
    call->text = cj_take_given_text(&in);
    call->kernel = cj_take_text(&in);
    call->header_names = take_texts(arena, &in, call->header_count);
    call->header_texts = take_texts(arena, &in, call->header_count);
    call->options = take_texts(arena, &in, call->option_count);
    return call->header_names && call->header_texts && call->options ? take_tag(&in, order_tag)
                                                                     : cj_fail_memory();
}

cj_status cj_write_answer(cj_arena *arena, int file, const cj_answer *answer) {
    cj_text out = {.arena = arena};
    cj_put_text(&out, answer_tag);
    cj_put_field(&out, &answer->status, sizeof answer->status);
    cj_put_text(&out, answer->message);
    cj_put_text(&out, answer->compiled.log);
    cj_put_text(&out, answer->compiled.kernel_symbol);
    cj_put_field(&out, answer->compiled.code, answer->compiled.code_bytes);
    return write_fields(file, &out, answer_tag);
}

cj_status cj_read_answer(cj_arena *arena, int file, cj_answer *answer) {
    cj_compiled *const compiled = &answer->compiled;
    uint32_t size = 0;
    cj_fields in;
    CJ_TRY(read_fields(arena, file, answer_tag, &in));
    cj_take_into(&in, &answer->status, sizeof answer->status);
    answer->message = cj_take_given_text(&in);
    compiled->log = cj_take_given_text(&in);
    compiled->kernel_symbol = cj_take_text(&in);
    const char *const code = cj_take_field(&in, &size);
    compiled->code = code ? cj_arena_string(arena, code, size) : NULL;
    compiled->code_bytes = size;
    return code && !compiled->code ? cj_fail_memory() : take_tag(&in, answer_tag);
}
