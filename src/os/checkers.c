#include "os/checkers.h"

#include <string.h>

/* Each is NULL unless its sanitizer is in the process. */
#define IF_PRESENT __attribute__((weak, visibility("default")))
IF_PRESENT void __asan_poison_memory_region(const volatile void *start, size_t bytes);
IF_PRESENT void __asan_unpoison_memory_region(const volatile void *start, size_t bytes);
IF_PRESENT void *__asan_get_current_fake_stack(void);
IF_PRESENT void *__asan_addr_is_in_fake_stack(void *stack, void *address, void **start, void **end);
IF_PRESENT void __lsan_register_root_region(const void *start, size_t bytes);
IF_PRESENT void __lsan_unregister_root_region(const void *start, size_t bytes);
IF_PRESENT void AnnotateIgnoreWritesBegin(const char *file, int line);
IF_PRESENT void AnnotateIgnoreWritesEnd(const char *file, int line);

/* ---- Valgrind ---- */

enum {
    IS_RUNNING = 0x1001,
    SILENCE = 0x1801, /* by 1, and back by -1 */
    MAKE_FORBIDDEN = 'M' << 24 | 'C' << 16,
    MAKE_DEFINED = MAKE_FORBIDDEN + 2,
    MAKE_DEFINED_IF_PERMITTED = MAKE_FORBIDDEN + 11,
};

/* It watches for four rotations that add up to none, and an instruction that does nothing. */
static uintptr_t ask_valgrind(uintptr_t request, const void *first, size_t second) {
    const uintptr_t words[6] = {request, (uintptr_t)first, second};
#if defined(__x86_64__)
    uintptr_t answer = 0;
    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi;"
                     "xchgq %%rbx, %%rbx"
                     : "+d"(answer)
                     : "a"(words)
                     : "cc", "memory");
#elif defined(__aarch64__)
    register uintptr_t answer __asm__("x3") = 0;
    register const uintptr_t *question __asm__("x4") = words;
    __asm__ volatile("ror x12, x12, 3; ror x12, x12, 13; ror x12, x12, 51; ror x12, x12, 61;"
                     "orr x10, x10, x10"
                     : "+r"(answer)
                     : "r"(question)
                     : "cc", "memory");
#else
    uintptr_t answer = !words[0];
#endif
    return answer;
}

bool checker_is_valgrind(void) { return ask_valgrind(IS_RUNNING, NULL, 0); }

/* A stack has gaps that may not even be read, in the frames of signals. */
UNSANITIZED const void *checker_readable(const void *start, size_t *count, word_copy *spare) {
    if (!checker_is_valgrind()) return start;
    if (*count > sizeof *spare / sizeof(uintptr_t)) *count = sizeof *spare / sizeof(uintptr_t);
    ask_valgrind(SILENCE, (void *)1, 0);
    memmove(spare, start, *count * sizeof(uintptr_t));
    ask_valgrind(SILENCE, (void *)-1, 0);
    ask_valgrind(MAKE_DEFINED, spare, sizeof *spare);
    return spare;
}

void checker_vouch_for(const void *start, size_t bytes) {
    ask_valgrind(MAKE_DEFINED_IF_PERMITTED, start, bytes);
}

/* ---- Memory ---- */

bool checker_guards_memory(void) { return __asan_poison_memory_region || checker_is_valgrind(); }

void checker_forbid(const void *start, size_t bytes) {
    if (__asan_poison_memory_region) __asan_poison_memory_region(start, bytes);
    ask_valgrind(MAKE_FORBIDDEN, start, bytes);
}

void checker_permit(const void *start, size_t bytes) {
    if (__asan_unpoison_memory_region) __asan_unpoison_memory_region(start, bytes);
    ask_valgrind(MAKE_DEFINED, start, bytes);
}

void *checker_fake_stack(void) {
    return __asan_get_current_fake_stack ? __asan_get_current_fake_stack() : NULL;
}

UNSANITIZED void checker_for_each_fake_frame(void *fake_stack, const void *start, const void *end,
                                             range_taker take, void *context) {
    for (void *const volatile *word = start; fake_stack && (const void *)word < end; word++) {
        void *low, *high;
        if (__asan_addr_is_in_fake_stack(fake_stack, *word, &low, &high)) take(context, low, high);
    }
}

/* ---- Leaks ---- */

void checker_set_searched(void *start, size_t bytes, bool searched) {
    if (bytes && __lsan_register_root_region)
        (searched ? __lsan_register_root_region : __lsan_unregister_root_region)(start, bytes);
}

void checker_forget(void *start, size_t bytes) {
    if (__asan_unpoison_memory_region) __asan_unpoison_memory_region(start, bytes);
}

/* ---- Races ---- */

bool checker_is_for_races(void) { return __tsan_acquire; }

void checker_ignore_accesses(bool ignored) {
    if (!BUILT_FOR_RACES && checker_is_for_races())
        (ignored ? AnnotateIgnoreWritesBegin : AnnotateIgnoreWritesEnd)("", 0);
}
