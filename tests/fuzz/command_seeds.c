/* command_seeds ROUNDS: a small program with sharing, a cycle, a weak field and several kinds of
 * root. TENURE_OPTIONS has it write the traces and snapshots that the fuzzers start from. */
#include "fuzz.h"

#include <tenure.h>

typedef struct Cell {
    struct Cell *next, *watched;
    void **others;
} Cell;

static Cell *first;

int main(int argc, char **argv) {
    tn_heap *heap = tn_heap_create(NULL);
    REQUIRE(argc == 2 && heap);
    tn_thread *self = tn_attach(heap);
    tn_type type = TN_DEFINE_FIELDS(heap, Cell, TN_REF(Cell, next), TN_WEAK_REF(Cell, watched),
                                    TN_REF(Cell, others));
    tn_type array = tn_define_array(heap, tn_reference_type(heap));
    TN_ADD_ROOT(heap, first);
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        Cell *added = tn_new(self, type);
        void **others = tn_new_array(self, array, 1 << 17);
        if (!added || !others) break;
        tn_store(self, &added->next, first);
        tn_store(self, &added->watched, first);
        tn_store(self, &added->others, others);
        tn_store(self, &added->others[0], added);
        tn_store(self, &added->others[1], first ? first->others : NULL);
        first = added;
        if (round % 4 == 0) tn_pin(self, added);
        round % 4 == 1 ? tn_collect_young(self) : tn_collect(self);
    }
    return 0;
}
