/* The tools that check a program as it runs: AddressSanitizer with its leak checker,
 * ThreadSanitizer, and Valgrind's Memcheck.
 *
 * The library is seldom built for them, so it looks for each at run time, and tells it what it
 * cannot see for itself. With none there, each of these is a test and a branch. */
#ifndef TENURE_CHECKERS_H
#define TENURE_CHECKERS_H

#include "os/os.h"

#include "os/races.h"

/* ---- Which memory may be used ---- */

INTERNAL bool checker_is_valgrind(void);

/* Whether one would report an access to a range that is forbidden. */
INTERNAL bool checker_guards_memory(void);
INTERNAL void checker_forbid(const void *start, size_t bytes);
INTERNAL void checker_permit(const void *start, size_t bytes);

/* ---- Words that may never have been written ---- */

typedef struct word_copy {
    uintptr_t words[64];
} word_copy;

/* Gives `*count` words that may be branched on: those at `start`, or under Valgrind a copy of the
 * first few, whose number it then sets. */
INTERNAL const void *checker_readable(const void *start, size_t *count, word_copy *spare);

/* Has Valgrind take them as written from now on. */
INTERNAL void checker_vouch_for(const void *start, size_t bytes);

/* ---- Fake stacks, where AddressSanitizer keeps locals whose address is taken ---- */

/* The calling thread's, or NULL. */
INTERNAL void *checker_fake_stack(void);

/* Calls `take` on the frame that each of these words points into, if it does. */
INTERNAL void checker_for_each_fake_frame(void *fake_stack, const void *start, const void *end,
                                          range_taker take, void *context);

/* ---- Leaks ---- */

/* Whether LeakSanitizer is to search a range for the addresses of malloc memory. It is removed with
 * the size that it was added with. */
INTERNAL void checker_set_searched(void *start, size_t bytes, bool searched);

/* For a range that is about to be unmapped: what is mapped there next must not be forbidden. */
INTERNAL void checker_forget(void *start, size_t bytes);

/* ---- Races. races.h has the rest. ---- */

/* For helpers and markers, which meet the program only through atomic operations that it cannot
 * see. */
INTERNAL void checker_ignore_accesses(bool ignored);

/* It kills a child of fork that starts a thread. */
INTERNAL bool checker_is_for_races(void);

#endif
