/* What the parts of the random mutator share. */
#ifndef TEST_MODEL_H
#define TEST_MODEL_H

#include "round.h"
#include "shadow.h"

#include <limits.h>
#include <tenure/runtime.h>

#define COUNT(place, amount) __atomic_add_fetch(&(place), amount, __ATOMIC_SEQ_CST)
#define READ(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)

/* The slots of the board, an array that all threads write. */
enum {
    BOARD_LISTS = 0,
    BOARD_FIBERS = BOARD_LISTS + 16, /* even ones for scanned threads, odd ones for precise */
    BOARD_STACK = BOARD_FIBERS + 8,
    BOARD_COUNTER,
    BOARD_INTERNER,
    BOARD_AREA,
    BOARD_SLOTS,
};

/* What all threads of a round share. */
typedef struct round_state {
    round_plan plan;
    tn_options options;
    char folder[PATH_MAX / 2], files[3][PATH_MAX];
    void **board; /* a root */
    tn_monitors *monitors;
    tn_type counted_type;
    pthread_rwlock_t walking; /* a walk needs collection to be enabled */
    uint64_t pauses_begun, pauses_ended, signals_sent;

    /* Each of these is zero again after a wave. */
    long nodes_on_board, increments, fibers, unclosed;
} round_state;

extern round_state this_round;

static inline bool memory_may_be_short(const round_state *of) { return of->options.max_heap != 0; }

/* Where finalizers leave their objects. It outlasts its thread, as they may. */
typedef struct finalized_list {
    size_t count, room;
    tn_global *objects[];
} finalized_list;

/* The roots are registered ones, scoped handles, global handles and pins, in equal numbers. */
enum { ROOTS_OF_A_KIND = 12, MODEL_ROOTS = 4 * ROOTS_OF_A_KIND, KEPT = 4 };

/* One thread's mutator. */
typedef struct model {
    round_state *round;
    dice dice;
    size_t step;
    uint64_t last_resorts; /* as the thread last saw */
    bool precise;
    bool alone; /* so that a full collection must leave exactly what the shadow can reach. It runs
                   its own finalizers. */
    shadow *shadows; /* by number */
    size_t shadow_room;
    uint32_t next_id;
    uint32_t root_ids[MODEL_ROOTS];
    Object *registered[ROOTS_OF_A_KIND];
    tn_handle *handles[ROOTS_OF_A_KIND];
    tn_global *globals[ROOTS_OF_A_KIND];
    Object *pinned[ROOTS_OF_A_KIND];
    tn_handle *queue;
    finalized_list *finalized;
    size_t collected;                       /* from that list */
    void *interned[KEPT], *instances[KEPT]; /* roots */
} model;

static inline size_t below(model *state, size_t bound) { return roll(&state->dice, bound); }

/* ---- model.c ---- */

/* A thread's body. */
void *run_model(void *argument);

/* Up to this many operations on the thread's own graph, from inside another operation. */
void change_graph(model *state, size_t most_steps);

/* ---- graph.c and check.c ---- */

Object *root_get(const model *state, size_t root);
void root_set(model *state, size_t root, Object *object);

/* Some reachable object, or NULL. */
Object *wander(model *state);

void add_object(model *state);
void add_resized_array(model *state);
void change_slot(model *state);
void change_root(model *state);
void change_notes(model *state);
void change_map(model *state);
void change_reference(model *state);
void copy_slots(model *state);
void write_then_tell(model *state);
void write_for_a_while(model *state);
void check_graph(model *state);

/* ---- threads.c ---- */

/* Checks a list that build_list made, or NULL, and returns its length. */
long checked_length(const Node *list);
void clear_lists(void);

void trade_list(model *state);
void push_or_pop(model *state);
void host_visitor(model *state);
void spin(model *state);
void fork_and_go_on(model *state);

/* ---- control.c ---- */

void run_fiber(model *state);
void jump(model *state);

/* ---- steering.c ---- */

bool on_exhaustion(tn_thread *thread, size_t bytes, void *unused);
void relieve_thrashing(model *state);

void disable_for_a_while(model *state);
void collect_for_a_while(model *state);
void walk_to_roots(model *state);
void run_some_finalizers(model *state);
void change_limit(model *state);
void exhaust_heap(model *state);

/* ---- kit.c ---- */

typedef struct Link {
    tn_counted counted;
    struct Link *next;
    bool closed;
} Link;

void use_stack(model *state);
void use_class(model *state);
void use_interner(model *state);
void use_monitor(model *state);
void use_counted(model *state);

/* ---- files.c ---- */

/* Before the heap is made, and after it is destroyed. */
void prepare_files(void);
void check_and_remove_files(void);
void set_names(void);

void write_snapshot_now(model *state);
void write_profile_now(model *state);
void signal_for_snapshot(model *state);

#endif
