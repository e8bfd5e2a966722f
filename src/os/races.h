/* Shows ThreadSanitizer the order that the library's own atomic operations make, which it cannot
 * see unless the library was built for it. What a thread did before a release comes before what
 * another does after a later acquire of the same address.
 *
 * This stands alone, so the runtime kit uses it too. */
#ifndef TENURE_RACES_H
#define TENURE_RACES_H

#if defined(__SANITIZE_THREAD__)
#define BUILT_FOR_RACES 1
#elif defined(__has_feature)
#define BUILT_FOR_RACES __has_feature(thread_sanitizer)
#else
#define BUILT_FOR_RACES 0
#endif

__attribute__((weak, visibility("default"))) void __tsan_release(void *address);
__attribute__((weak, visibility("default"))) void __tsan_acquire(void *address);

static inline void show_release(const void *address) {
    if (!BUILT_FOR_RACES && __builtin_expect(__tsan_release != 0, 0))
        __tsan_release((void *)address);
}

static inline void show_acquire(const void *address) {
    if (!BUILT_FOR_RACES && __builtin_expect(__tsan_acquire != 0, 0))
        __tsan_acquire((void *)address);
}

#endif
