/* The command fails by exiting, with its memory and its file still open. So the linker sends those
 * calls here, where they are noted, and undone after a failure. */
#include "command.h"

#include "fuzz.h"

#include <malloc.h>
#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>

/* The reader's chunk and the charts' grids; and for each byte of input, a few doubled arrays. */
enum { FIXED_BYTES = 320 * 1024, BYTES_PER_BYTE = 32, MOST_BLOCKS = 100 };

static _Thread_local bool running;
static jmp_buf failure;
static void *blocks[MOST_BLOCKS];
static size_t block_count, bytes_held, input_size;
static FILE *open_file;

static void *note(void *block) {
    if (!running) return block;
    bytes_held += malloc_usable_size(block);
    REQUIRE(block_count < MOST_BLOCKS && bytes_held <= FIXED_BYTES + BYTES_PER_BYTE * input_size);
    return blocks[block_count++] = block;
}

static void *forget(void *block) {
    for (size_t i = 0; running && i < block_count; i++) {
        if (blocks[i] != block) continue;
        bytes_held -= malloc_usable_size(block);
        blocks[i] = blocks[--block_count];
    }
    return block;
}

WRAP(void *, calloc, size_t count, size_t size) { return note(__real_calloc(count, size)); }
WRAP(void, free, void *block) { __real_free(forget(block)); }

WRAP(void *, reallocarray, void *block, size_t count, size_t size) {
    return note(__real_reallocarray(forget(block), count, size));
}

WRAP(FILE *, fopen, const char *path, const char *mode) {
    FILE *file = __real_fopen(path, mode);
    if (running) open_file = file;
    return file;
}

WRAP(int, fclose, FILE *file) {
    if (running) open_file = NULL;
    return __real_fclose(file);
}

WRAP(void, exit, int status) {
    if (!running) __real_exit(status);
    REQUIRE(status == EXIT_FAILURE);
    longjmp(failure, 1);
}

const char *set_input(const uint8_t *data, size_t size) {
    static int file;
    static char path[32];
    if (!*path) (void)snprintf(path, sizeof path, "/dev/fd/%d", file = memfd_create("input", 0));
    REQUIRE(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == (ssize_t)size);
    input_size = size;
    return path;
}

static bool succeeds(void (*body)(const char *path), const char *path) {
    running = true;
    if (setjmp(failure)) {
        while (block_count) __wrap_free(blocks[0]);
        if (open_file) (void)__wrap_fclose(open_file);
        running = false;
        return false;
    }
    body(path);
    running = false;
    REQUIRE(block_count == 0 && !open_file);
    return true;
}

typedef struct capture {
    FILE *original;
    char *text;
    size_t length;
} capture;

static void begin_capture(capture *into, FILE **stream) {
    free(into->text);
    into->original = *stream;
    REQUIRE(*stream = open_memstream(&into->text, &into->length));
}

/* Its loop would only slow the fuzzer and mislead it. */
__attribute__((no_sanitize("coverage"))) static void end_capture(capture *from, FILE **stream) {
    REQUIRE(fclose(*stream) == 0);
    *stream = from->original;
    for (size_t i = 0; i < from->length; i++)
        REQUIRE((unsigned char)from->text[i] >= ' ' || from->text[i] == '\n');
}

const char *run_command(void (*body)(const char *path), const char *path) {
    static capture output, errors;
    begin_capture(&output, &stdout);
    begin_capture(&errors, &stderr);
    bool succeeded = succeeds(body, path);
    end_capture(&output, &stdout);
    end_capture(&errors, &stderr);
    if (succeeded) return output.text;
    REQUIRE(output.length == 0 && strchr(errors.text, '\n') == errors.text + errors.length - 1);
    REQUIRE(strstr(errors.text, path) == errors.text + strlen("tenure: "));
    return NULL;
}
