/* A trace of one heap, read into memory. docs/formats.md describes the file.
 *
 * Times are nanoseconds since the heap was made, and sizes are bytes. Whatever the file held, every
 * number is from 0 to 2^63, and pauses and samples are in order of time and end by `duration`. */
#ifndef TENURE_CLI_TRACE_H
#define TENURE_CLI_TRACE_H

#include <stdbool.h>
#include <stddef.h>

#define MILLISECOND 1e6
#define SECOND 1e9
#define MEBIBYTE 1048576.0

typedef enum { PAUSE_YOUNG, PAUSE_FULL, PAUSE_ASSIST, PAUSE_KINDS } pause_kind;

typedef enum {
    CAUSE_ALLOCATION,
    CAUSE_REQUEST,
    CAUSE_STRESS,
    CAUSE_NEW_LIMIT,
    CAUSE_IDLE,
    CAUSE_EXTERNAL_MEMORY,
    CAUSE_OUTRAN_MARKING,
    CAUSE_NO_ROOM,
    CAUSE_THRASHING,
    CAUSE_OTHER,
    CAUSES
} pause_cause;

extern const char *const pause_kind_names[PAUSE_KINDS];
extern const char *const pause_cause_names[CAUSES];

/* An assist has only a kind, a start and a length. */
typedef struct {
    pause_kind kind;
    pause_cause cause;
    bool exhausted;
    double start, length;
    double safepoint, slowest_thread;
    double before, after, promoted, allocated, live, committed, max_heap;
} trace_pause;

typedef struct {
    double time;
    double eden, survivors, old, free, tables;
} trace_sample;

enum { TRACE_NAME_SIZE = 128 };

typedef struct {
    double id;
    char name[TRACE_NAME_SIZE];
} trace_thread;

typedef struct {
    char program[TRACE_NAME_SIZE]; /* Names are as the file has them, and not yet safe to print. */
    double process;
    bool is_libgc;
    double goal;     /* 0 if the heap keeps to none */
    double max_heap; /* the latest */

    bool ended; /* It has an `end` event. */
    double duration, allocated;

    trace_pause *pauses;
    trace_sample *samples;
    trace_thread *threads;
    size_t pause_count, sample_count, thread_count;
} trace;

/* A file that is cut short is read as far as it goes. Any other fault is fatal. */
trace trace_read(const char *path);
void trace_free(trace *run);

/* The thread's latest name, or "". */
const char *trace_thread_name(const trace *run, double id);

static inline int compare_numbers(double a, double b) { return (a > b) - (a < b); }

static inline double pause_end(const trace_pause *pause) { return pause->start + pause->length; }
static inline bool is_collection(const trace_pause *pause) { return pause->kind != PAUSE_ASSIST; }

static inline double sample_objects(const trace_sample *sample) {
    return sample->eden + sample->survivors + sample->old;
}

static inline double sample_committed(const trace_sample *sample) {
    return sample_objects(sample) + sample->free + sample->tables;
}

#endif
