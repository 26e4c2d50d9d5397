/* The disk cache. */
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cache/cache.h"
#include "core/core.h"
#include "host.h"

static const char source[] = "extern __constant__ float w[]; __constant__ int g[2] = {1, 2};\n"
                             "__global__ void k(float *o) { *o = w[CJ_LEN(w) - 1] + g[1]; }";
static char folder[PATH_MAX];

/* Unlike open_engine(), it keeps the scratch folder. */
static void reopen(const cj_engine_desc *desc) {
    cj_program_destroy(program);
    cj_engine_destroy(engine);
    program = NULL;
    OK(cj_engine_create(&engine, desc));
}

static void use_cache(void) {
    snprintf(folder, sizeof folder, "%s", scratch_path("made/for/this"));
    reopen(CJ_ENGINE(.arch = "sm_90", .cache_dir = folder, .log = keep_log));
}

static cj_status warm(const cj_program_desc *desc, size_t length) {
    cj_kernel *kernel = NULL;
    cj_program_destroy(program);
    OK(cj_program_create(&program, engine, desc));
    const cj_status status = cj_program_kernel(program, "k", &kernel);
    return status == CJ_OK ? cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", length)))) : status;
}

static bool is_hit(const cj_program_desc *desc, size_t length) {
    const cj_counters before = counters();
    OK(warm(desc, length));
    const cj_counters after = counters();
    ck_assert_uint_eq(after.cached + after.compiles, before.cached + before.compiles + 1);
    return after.cached > before.cached;
}

static cj_cache_info info(void) {
    cj_cache_info now = {.struct_size = sizeof now};
    OK(cj_cache_get_info(engine, &now));
    return now;
}

/* Runs it in processes of their own, so that this one has loaded no NVRTC. */
static void in_children(int count, void (*work)(void)) {
    (void)scratch_path("");
    for (int i = 0; i < count; i++)
        if (fork() == 0) {
            work();
            _exit(EXIT_SUCCESS);
        }
    for (int status = 0; wait(&status) > 0;)
        ck_assert_int_eq(status, 0);
}

static void fill_cache(void) {
    size_t count = 0;
    use_cache();
    OK(warm(CJ_PROGRAM(.source = source), 5));
    OK(cj_program_symbols(program, NULL, 0, &count));
}

START_TEST(a_warm_cache_needs_no_nvrtc_and_does_not_load_it) {
    in_children(_i == 2 ? 16 : 1, fill_cache);
    if (_i == 1)
        setenv("CONSTJIT_LIBNVRTC", "/nonexistent/libnvrtc.so", 1);
    use_cache();
    ck_assert(is_hit(CJ_PROGRAM(.source = source, .name = "elsewhere/renamed.cu"), 5));
    int g[2];
    OK(cj_program_get(program, "g", g, sizeof g));
    ck_assert(g[0] == 1 && g[1] == 2 && counters().checks == 0);
    ck_assert(!dlopen("libnvrtc.so.13", RTLD_LAZY | RTLD_NOLOAD) &&
              !dlopen("libnvrtc.so.12", RTLD_LAZY | RTLD_NOLOAD));
    ck_assert_uint_eq(info().entries, 2);
    struct stat status;
    ck_assert(stat(folder, &status) == 0 && (status.st_mode & 0777) == 0700);
}
END_TEST

START_TEST(with_no_nvrtc_a_stored_value_takes_the_launchs_variant_and_a_miss_says_so) {
    in_children(1, fill_cache);
    setenv("CONSTJIT_LIBNVRTC", "/nonexistent/libnvrtc.so", 1);
    use_cache();
    cj_kernel *const kernel = make_kernel(source, CJ_HOME_AUTO);
    const float w[5] = {0};
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("w", w, 5))));
    OK(cj_warm(kernel, CJ_WARM()));
    FAILS(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 6)))), CJ_ERROR_UNAVAILABLE, "no NVRTC",
          "does not have this variant", "w (24 bytes)");
}
END_TEST

START_TEST(the_key_covers_all_that_shapes_the_code) {
    use_cache();
    enum { DESCS = 9 };
    const cj_program_desc *const descs[DESCS] = {
        CJ_PROGRAM(.source = source),
        CJ_PROGRAM(.source = source, .defines = CJ_STRINGS("X")),
        CJ_PROGRAM(.source = source, .options = CJ_STRINGS("--fmad=false")),
        CJ_PROGRAM(.source = source, .home = CJ_HOME_BANK),
        CJ_PROGRAM(.source = source, .sizing = CJ_SIZING_ANY),
        CJ_PROGRAM(.source = source, CJ_SCALARS(CJ_SCALAR("X", 1))),
        CJ_PROGRAM(.source = source, CJ_SCALARS(CJ_SCALAR("X", 2))),
        CJ_PROGRAM(
            CJ_SOURCES({.name = "a.cu", .text = source}, {.name = "b.cu", .text = "// __FILE__"})),
        CJ_PROGRAM(CJ_SOURCES({.name = "c/a.cu", .text = source},
                              {.name = "b.cu", .text = "// __FILE__"}))};
    for (size_t i = 0; i < 2 * DESCS; i++)
        ck_assert_msg(is_hit(descs[i % DESCS], 5) == (i >= DESCS), "program %zu", i);
    ck_assert(!is_hit(descs[0], 6) && is_hit(descs[4], 6));
    reopen(CJ_ENGINE(.arch = "sm_80", .cache_dir = folder));
    ck_assert(!is_hit(descs[0], 5));
}
END_TEST

/* If these change, caches that users have shipped stop working. */
START_TEST(keys_and_layouts_are_those_of_format_1) {
    fill_cache();
    ck_assert_int_eq(
        access(scratch_path("made/for/this/c51947f1890c71bd352ecb43577b6cc2.cj"), F_OK), 0);
    ck_assert_int_eq(
        access(scratch_path("made/for/this/d965efc49e3dcdc44fba5a6ae3b38c75.cj"), F_OK), 0);
    const size_t sizes[] = {sizeof(cj_image), sizeof(cj_image_constant), sizeof(cj_image_variable),
                            sizeof(cj_image_size), sizeof(cj_constant_type)};
    ck_assert_mem_eq(sizes, ((const size_t[]){88, 80, 32, 12, 24}), sizeof sizes);
}
END_TEST

START_TEST(a_nested_header_edited_with_its_size_and_time_kept_is_compiled_anew) {
    use_cache();
    char path[PATH_MAX];
    scratch_file("outer.h", "#include \"inner.h\"\n");
    snprintf(path, sizeof path, "%s",
             scratch_file("k.cu", "#include \"outer.h\"\nextern __constant__ int w[]; __global__ "
                                  "void k(int *o) { *o = w[0] * N; }"));
    struct stat old;
    ck_assert_int_eq(stat(scratch_file("inner.h", "#define N 1234\n"), &old), 0);
    cj_program *live = NULL;
    OK(cj_program_create(&live, engine, CJ_PROGRAM(.path = path)));
    ck_assert(!is_hit(CJ_PROGRAM(.path = path), 1));
    ck_assert_int_eq(utimensat(AT_FDCWD, scratch_file("inner.h", "#define N 4321\n"),
                               (struct timespec[]){old.st_atim, old.st_mtim}, 0),
                     0);
    ck_assert(!is_hit(CJ_PROGRAM(.path = path), 1));
    cj_kernel *kernel = NULL;
    OK(cj_program_kernel(live, "k", &kernel));
    CONTAINS(explain(kernel, BINDINGS(CJ_COUNT("w", 1)))->ptx, "1234");
    cj_program_destroy(live);
}
END_TEST

START_TEST(a_program_whose_headers_cannot_be_known_is_not_stored) {
    /* The second lies in the toolkit's folder, under a name that might be anyone's. */
    static const char *const includes[] = {"#define H(name) <name.h>\n#include H(stdint)\n",
                                           "#include <library_types.h>\n"};
    use_cache();
    const cj_program_desc *const desc = CJ_PROGRAM(
        CJ_SOURCES({.name = "a.cu", .text = includes[_i]}, {.name = "b.cu", .text = source}));
    ck_assert(!is_hit(desc, 5) && !is_hit(desc, 5));
    ck_assert_uint_eq(info().entries, 0);
    CONTAINS(logged, "not cached");
}
END_TEST

static void damage(const char *path, int how) {
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    const off_t places[] = {0, 40, status.st_size / 2, status.st_size - 1};
    const int file = open(path, O_RDWR);
    char byte = 0;
    if (how < 4) {
        ck_assert_int_eq(ftruncate(file, places[how]), 0);
    } else if (how < 8) {
        ck_assert_int_eq(pread(file, &byte, 1, places[how - 4]), 1);
        ck_assert_int_eq(pwrite(file, &(char){(char)(byte ^ 1)}, 1, places[how - 4]), 1);
    } else {
        ck_assert(unlink(path) == 0 && symlink("gone", path) == 0);
    }
    close(file);
}

START_TEST(a_damaged_entry_is_a_miss_and_is_replaced) {
    fill_cache();
    glob_t found;
    ck_assert_int_eq(glob(scratch_path("made/for/this/*"), 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        damage(found.gl_pathv[i], _i);
    globfree(&found);
    ck_assert(!is_hit(CJ_PROGRAM(.source = source), 5));
    ck_assert(is_hit(CJ_PROGRAM(.source = source), 5));
    ck_assert_str_eq(logged, "");
}
END_TEST

static const cj_digest manifest_key = {0xc51947f1890c71bd, 0x352ecb43577b6cc2};
static const cj_digest image_key = {0xd965efc49e3dcdc4, 0x4fba5a6ae3b38c75};

/* Rewrites an entry of fill_cache(), under a right checksum, with one word changed. */
static void miswrite(cj_digest key, size_t at, bool in_constant, uint32_t word) {
    cj_cache cache;
    cj_arena arena = {0};
    size_t size = 0;
    OK(cj_cache_open(&cache, CJ_ENGINE(.cache_dir = folder), 0, &(cj_logger){0}));
    char *const bytes = cj_cache_read(&cache, &arena, (cj_entry_id){key, 0}, &size);
    ck_assert_ptr_nonnull(bytes);
    memcpy(bytes + at + (in_constant ? ((cj_image *)bytes)->constants : 0), &word, sizeof word);
    cj_cache_write(&cache, (cj_entry_id){key, 0}, bytes, size);
    cj_arena_free(&arena);
    cj_cache_close(&cache);
}

START_TEST(an_image_with_any_offset_or_count_out_of_range_is_a_miss) {
    static const size_t of_constant[] = {
        offsetof(cj_image_constant, name),   offsetof(cj_image_constant, symbol),
        offsetof(cj_image_constant, value),  offsetof(cj_image_constant, home),
        offsetof(cj_image_constant, offset), offsetof(cj_image_constant, bytes),
        offsetof(cj_image_constant, initial)};
    const size_t words = sizeof(cj_image) / sizeof(uint32_t);
    fill_cache();
    for (size_t i = 0; i < words + COUNT(of_constant); i++) {
        miswrite(image_key, i < words ? i * sizeof(uint32_t) : of_constant[i - words], i >= words,
                 0x7ffffff0);
        ck_assert_msg(!is_hit(CJ_PROGRAM(.source = source), 5), "word %zu", i);
    }
    ck_assert(is_hit(CJ_PROGRAM(.source = source), 5));
}
END_TEST

/* The length of its summary, its three counts, and the length of its first name. */
START_TEST(a_manifest_with_a_count_out_of_range_is_a_miss) {
    static const size_t places[] = {0, 4, 8, 12, 28};
    fill_cache();
    for (size_t i = 0; i < COUNT(places); i++) {
        const uint64_t checks = counters().checks;
        miswrite(manifest_key, places[i], false, UINT32_MAX);
        ck_assert(is_hit(CJ_PROGRAM(.source = source), 5));
        ck_assert_uint_gt(counters().checks, checks);
    }
}
END_TEST

START_TEST(another_nvrtc_retires_an_entry) {
    fill_cache();
    setenv("CONSTJIT_LIBNVRTC", scratch_file("libnvrtc.so.13", "some other release"), 1);
    use_cache();
    ck_assert(!is_hit(CJ_PROGRAM(.source = source), 5));
}
END_TEST

/* The real one stays loaded, and compiles in this one's name. */
static void pose_as_nvrtc(int release) {
    char text[32];
    snprintf(text, sizeof text, "release %d", release);
    setenv("CONSTJIT_LIBNVRTC", scratch_file("libnvrtc.so.13", text), 1);
    use_cache();
}

START_TEST(each_nvrtc_keeps_its_own_entries) {
    fill_cache();
    for (int i = 0; i < 6; i++) {
        pose_as_nvrtc(i % 3);
        ck_assert_msg(is_hit(CJ_PROGRAM(.source = source), 5) == (i >= 3), "run %d", i);
        ck_assert((counters().checks == 0) == (i >= 3));
    }
    ck_assert_uint_eq(info().entries, 8);
}
END_TEST

START_TEST(of_too_many_nvrtcs_the_least_recently_used_loses_its_entry) {
    enum { RELEASES = 12 };
    cj_cache *const caches = calloc(RELEASES, sizeof *caches);
    cj_arena arena = {0};
    size_t size = 0;
    for (int i = 0; i < RELEASES; i++) {
        pose_as_nvrtc(i);
        OK(cj_cache_open(&caches[i], CJ_ENGINE(.cache_dir = folder), 0, &(cj_logger){0}));
        cj_cache_write(&caches[i], (cj_entry_id){image_key, 0}, &i, sizeof i);
        usleep(11000); /* file times are coarse */
        ck_assert_ptr_nonnull(
            cj_cache_read(&caches[0], &arena, (cj_entry_id){image_key, 0}, &size));
    }
    for (int i = 0; i < RELEASES; i++) {
        const int *const found =
            cj_cache_read(&caches[i], &arena, (cj_entry_id){image_key, 0}, &size);
        ck_assert_int_eq(found ? *found : -1, i == 0 || i > RELEASES - 8 ? i : -1);
        cj_cache_close(&caches[i]);
    }
    free(caches);
    cj_arena_free(&arena);
}
END_TEST

enum { GENERATOR_AT = 12, MAJOR_AT = 40, HOST_AT = 46, CHECKSUM_AT = 56, HEADER_BYTES = 64 };

/* Adds to a byte in the header of each entry, under a right checksum. */
static void relabel(size_t at, int change) {
    static unsigned char bytes[1 << 16];
    glob_t found;
    ck_assert_int_eq(glob(scratch_path("made/for/this/*"), 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const int file = open(found.gl_pathv[i], O_RDWR);
        const ssize_t size = read(file, bytes, sizeof bytes);
        ck_assert(size > HEADER_BYTES && size < (ssize_t)sizeof bytes);
        bytes[at] += change;
        const uint64_t sum =
            cj_hash(bytes, CHECKSUM_AT) ^ cj_hash(bytes + HEADER_BYTES, size - HEADER_BYTES);
        memcpy(bytes + CHECKSUM_AT, &sum, sizeof sum);
        ck_assert_int_eq(pwrite(file, bytes, HEADER_BYTES, 0), HEADER_BYTES);
        close(file);
    }
    globfree(&found);
}

START_TEST(an_older_generators_entries_are_built_again_in_their_place) {
    fill_cache();
    relabel(GENERATOR_AT, -1);
    use_cache();
    ck_assert(!is_hit(CJ_PROGRAM(.source = source), 5));
    ck_assert_uint_gt(counters().checks, 0);
    use_cache();
    ck_assert(is_hit(CJ_PROGRAM(.source = source), 5) && counters().checks == 0);
    ck_assert_uint_eq(info().entries, 2);
}
END_TEST

/* There is no NVRTC, or only a file that does not load. */
START_TEST(an_older_generators_entries_serve_where_nothing_can_compile) {
    in_children(1, fill_cache);
    relabel(GENERATOR_AT, -1);
    setenv("CONSTJIT_LIBNVRTC", _i ? scratch_file("libnvrtc.so.13", "broken") : "/nonexistent", 1);
    use_cache();
    ck_assert(is_hit(CJ_PROGRAM(.source = source), 5) && counters().checks == 0);
}
END_TEST

START_TEST(an_older_manifest_is_not_saved_again_as_a_current_one) {
    const char *const set = getenv("CONSTJIT_LIBNVRTC");
    char before[PATH_MAX];
    snprintf(before, sizeof before, "%s", set ? set : "");
    in_children(1, fill_cache);
    relabel(GENERATOR_AT, -1);
    setenv("CONSTJIT_LIBNVRTC", "/nonexistent", 1);
    use_cache();
    cj_kernel *const kernel = make_kernel(source, CJ_HOME_AUTO);
    setenv("CONSTJIT_LIBNVRTC", before, 1);
    OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 6)))));
    ck_assert_uint_eq(info().entries, 3);
}
END_TEST

START_TEST(an_entry_for_a_host_with_other_types_is_never_used) {
    in_children(1, fill_cache);
    relabel(HOST_AT, 2);
    if (_i == 0) {
        setenv("CONSTJIT_LIBNVRTC", "/nonexistent", 1);
        reopen(CJ_ENGINE(.arch = "sm_90", .cache_dir = scratch_path("made/for/this"),
                         .log = keep_log));
        FAILS(warm(CJ_PROGRAM(.source = source), 5), CJ_ERROR_UNAVAILABLE, "no NVRTC");
        CONTAINS(logged, "another kind of host");
    } else {
        use_cache();
        ck_assert(!is_hit(CJ_PROGRAM(.source = source), 5) && counters().checks > 0);
        ck_assert_uint_eq(info().entries, 4);
    }
}
END_TEST

static void fill_cache_as_another_nvrtc(void) {
    cj_library_info nvrtc = {.struct_size = sizeof nvrtc};
    OK(cj_library_get_info(CJ_LIBRARY_NVRTC, &nvrtc));
    pose_as_nvrtc(1);
    OK(warm(CJ_PROGRAM(.source = source), 5));
}

/* The first NVRTC's entries are too new for the driver, or have been evicted. */
START_TEST(with_no_nvrtc_the_entry_that_the_driver_can_load_is_found) {
    in_children(1, fill_cache);
    relabel(MAJOR_AT, 10);
    in_children(1, fill_cache_as_another_nvrtc);
    if (_i)
        ck_assert_int_eq(unlink(scratch_path("made/for/this/d965efc49e3dcdc44fba5a6ae3b38c75.cj")),
                         0);
    setenv("CONSTJIT_LIBNVRTC", "/nonexistent", 1);
    use_cache();
    cj_cache cache;
    cj_arena arena = {0};
    size_t size = 0;
    const cj_target target = {.arch = 90, .driver_version = 13000};
    OK(cj_cache_open(&cache, CJ_ENGINE(.cache_dir = folder), target.driver_version,
                     &(cj_logger){0}));
    const char *const bytes =
        cj_cache_read_fallback(&cache, &target, &arena, (cj_entry_id){image_key, 0}, &size);
    ck_assert(bytes && (bytes - HEADER_BYTES)[MAJOR_AT] <= 13);
    cj_arena_free(&arena);
    cj_cache_close(&cache);
}
END_TEST

START_TEST(with_nowhere_to_write_it_carries_on_and_logs_once) {
    unsetenv("CONSTJIT_CACHE_DIR");
    unsetenv("XDG_CACHE_HOME");
    if (_i == 0)
        unsetenv("HOME");
    else
        setenv("HOME", _i == 1 ? scratch_file("no folder", "") : scratch_path(""), 1);
    reopen(CJ_ENGINE(.arch = "sm_90", .log = keep_log));
    /* A full disk. Check itself writes little. */
    struct rlimit limit;
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &limit), 0);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){_i == 2 ? 2048 : limit.rlim_cur, limit.rlim_max});
    const cj_status statuses[] = {warm(CJ_PROGRAM(.source = source), 5),
                                  warm(CJ_PROGRAM(.source = source), 5)};
    setrlimit(RLIMIT_FSIZE, &limit);
    ck_assert(statuses[0] == CJ_OK && statuses[1] == CJ_OK && counters().compiles == 2);
    CONTAINS(logged, "stay in memory only");
    ck_assert_ptr_eq(strchr(logged, '\n'), strrchr(logged, '\n'));
}
END_TEST

START_TEST(a_folder_that_others_can_write_to_is_used_only_if_trusted) {
    fill_cache();
    ck_assert_int_eq(chmod(folder, _i ? 0770 : 0707), 0);
    use_cache();
    ck_assert(!is_hit(CJ_PROGRAM(.source = source), 5) && !is_hit(CJ_PROGRAM(.source = source), 6));
    CONTAINS(logged, "other users can write to it");
    FAILS(cj_cache_clear(engine), CJ_ERROR_UNAVAILABLE, folder, "CONSTJIT_CACHE_TRUST=1");
    setenv("CONSTJIT_CACHE_TRUST", _i ? "1" : "0", 1);
    reopen(CJ_ENGINE(.arch = "sm_90", .cache_dir = folder, .trust_cache = !_i));
    ck_assert_uint_eq(info().entries, 2);
    ck_assert(is_hit(CJ_PROGRAM(.source = source), 5));
}
END_TEST

/* Only root can give a file away; for others, the entry stays theirs and is a hit. */
START_TEST(another_users_entry_is_a_miss) {
    fill_cache();
    glob_t entries;
    bool given_away = true;
    ck_assert_int_eq(glob(scratch_path("made/for/this/*.cj"), 0, NULL, &entries), 0);
    for (size_t i = 0; i < entries.gl_pathc; i++)
        given_away &= chown(entries.gl_pathv[i], geteuid() + 1, (gid_t)-1) == 0;
    globfree(&entries);
    ck_assert(given_away || geteuid() != 0);
    use_cache();
    ck_assert(is_hit(CJ_PROGRAM(.source = source), 5) != given_away);
}
END_TEST

START_TEST(with_no_nvrtc_a_refused_folder_is_named) {
    in_children(1, fill_cache);
    setenv("CONSTJIT_LIBNVRTC", "/nonexistent/libnvrtc.so", 1);
    use_cache();
    ck_assert_int_eq(chmod(folder, 0777), 0);
    FAILS(warm(CJ_PROGRAM(.source = source), 5), CJ_ERROR_UNAVAILABLE, "no NVRTC",
          "other users can write");
}
END_TEST

START_TEST(the_default_folder_is_under_xdg_cache_home) {
    unsetenv("CONSTJIT_CACHE_DIR");
    setenv("HOME", "/home/someone", 1);
    setenv("XDG_CACHE_HOME", _i ? "/var/caches" : "relative", 1);
    reopen(CJ_ENGINE(.arch = "sm_90"));
    ck_assert_str_eq(info().dir, _i ? "/var/caches/constjit" : "/home/someone/.cache/constjit");
}
END_TEST

START_TEST(the_cap_holds_and_the_least_recently_used_go) {
    enum { CAP = 1000000, ENTRIES = 500 };
    static const char bytes[9000];
    use_cache();
    cj_cache cache;
    cj_arena arena = {0};
    size_t size = 0;
    OK(cj_cache_open(&cache, CJ_ENGINE(.cache_dir = folder, .max_cache_bytes = CAP), 0,
                     &(cj_logger){0}));
    for (uint64_t i = 0; i < ENTRIES; i++) {
        cj_cache_write(&cache, (cj_entry_id){{0, i}, 0}, bytes, sizeof bytes);
        ck_assert_uint_le(info().bytes, CAP);
        ck_assert_ptr_nonnull(cj_cache_read(&cache, &arena, (cj_entry_id){{0, 0}, 0}, &size));
        usleep(500); /* file times are coarse */
    }
    ck_assert_uint_gt(info().bytes, CAP * 3 / 4);
    ck_assert_ptr_null(cj_cache_read(&cache, &arena, (cj_entry_id){{0, 1}, 0}, &size));
    ck_assert_ptr_nonnull(cj_cache_read(&cache, &arena, (cj_entry_id){{0, ENTRIES - 1}, 0}, &size));
    const char *const other = scratch_file("made/for/this/notes.cj", "not an entry");
    OK(cj_cache_clear(engine));
    ck_assert(info().entries == 0 && access(other, F_OK) == 0);
    cj_arena_free(&arena);
    cj_cache_close(&cache);
}
END_TEST

const test_entry cache_tests[] = {
    {&a_warm_cache_needs_no_nvrtc_and_does_not_load_it, 3},
    {&with_no_nvrtc_a_stored_value_takes_the_launchs_variant_and_a_miss_says_so, 1},
    {&the_key_covers_all_that_shapes_the_code, 1},
    {&keys_and_layouts_are_those_of_format_1, 1},
    {&a_nested_header_edited_with_its_size_and_time_kept_is_compiled_anew, 1},
    {&a_program_whose_headers_cannot_be_known_is_not_stored, 2},
    {&a_damaged_entry_is_a_miss_and_is_replaced, 9},
    {&an_image_with_any_offset_or_count_out_of_range_is_a_miss, 1},
    {&a_manifest_with_a_count_out_of_range_is_a_miss, 1},
    {&another_nvrtc_retires_an_entry, 1},
    {&each_nvrtc_keeps_its_own_entries, 1},
    {&of_too_many_nvrtcs_the_least_recently_used_loses_its_entry, 1},
    {&an_older_generators_entries_are_built_again_in_their_place, 1},
    {&an_older_generators_entries_serve_where_nothing_can_compile, 2},
    {&an_older_manifest_is_not_saved_again_as_a_current_one, 1},
    {&an_entry_for_a_host_with_other_types_is_never_used, 2},
    {&with_no_nvrtc_the_entry_that_the_driver_can_load_is_found, 2},
    {&with_nowhere_to_write_it_carries_on_and_logs_once, 3},
    {&a_folder_that_others_can_write_to_is_used_only_if_trusted, 2},
    {&another_users_entry_is_a_miss, 1},
    {&with_no_nvrtc_a_refused_folder_is_named, 1},
    {&the_default_folder_is_under_xdg_cache_home, 2},
    {&the_cap_holds_and_the_least_recently_used_go, 1},
    {0},
};
