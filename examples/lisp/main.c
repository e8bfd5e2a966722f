/* Runs the Lisp program on standard input. */
#include "lisp.h"

int main(void) {
    start_heap();
    start_evaluator();
    for (Value expression; read_value(stdin, &expression);) {
        eval(expression, NIL);
        tn_run_finalizers(self, TN_NEWEST_FIRST, SIZE_MAX);
    }
    tn_finalize_all(self);
    tn_heap_destroy(heap);
    return 0;
}
