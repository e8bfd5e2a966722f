/* The small vocabulary that every file uses. */
#ifndef TENURE_BASE_H
#define TENURE_BASE_H

#include "os/checkers.h"

#include <tenure.h>

#ifdef __OPTIMIZE__
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#else
#define ALWAYS_INLINE static inline
#endif
#define NOINLINE __attribute__((noinline))

#define LIKELY TN_LIKELY_
#define UNLIKELY TN_UNLIKELY_
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Accesses that may race. Whoever loads what was stored also sees all that came before the store.
 */
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

/* Read-modify-writes, in one order for all threads. Each gives the value before. */
#define EXCHANGE(place, value) __atomic_exchange_n(&(place), value, __ATOMIC_SEQ_CST)
#define FETCH_ADD(place, value) __atomic_fetch_add(&(place), value, __ATOMIC_SEQ_CST)
#define FETCH_SUB(place, value) __atomic_fetch_sub(&(place), value, __ATOMIC_SEQ_CST)
#define FETCH_OR(place, value) __atomic_fetch_or(&(place), value, __ATOMIC_SEQ_CST)
#define FETCH_AND(place, value) __atomic_fetch_and(&(place), value, __ATOMIC_SEQ_CST)

/* A deadline that never comes. */
#define NO_DEADLINE UINT64_MAX

/* Keeps what different threads write on different cache lines. */
#define CACHE_ALIGNED __attribute__((aligned(128)))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define WORD sizeof(void *)

static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t max_size(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t divide_up(size_t n, size_t unit) { return (n + unit - 1) / unit; }
static inline size_t round_up(size_t n, size_t unit) { return divide_up(n, unit) * unit; }

/* a - b, or zero if that would be negative. */
static inline size_t excess(size_t a, size_t b) { return a > b ? a - b : 0; }

/* Writes "tenure: ", the message and a newline to standard error, in one piece and with no lock. */
INTERNAL void report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Reports and aborts: for misuse and corruption, where going on would lose data. */
#define FATAL(...) (report(__VA_ARGS__), __builtin_abort())

/* Checks the collector's own invariants, in the build that the tests use. */
#ifdef TENURE_ASSERTIONS
#define ASSERT(condition) \
    ((condition) ? (void)0 : FATAL("%s:%d: broken invariant: %s", __FILE__, __LINE__, #condition))
#else
#define ASSERT(condition) ((void)sizeof(!(condition)))
#endif

#endif
