#include "jvm.h"

#include "fuzz.h"

#include <sanitizer/lsan_interface.h>

static Thread *main_thread;
static const Value *loader_object;
static const Class *subject;

/* ---- The VM does not check the classes of operands, so nothing that a file names is run ---- */

WRAP(bool, try_method, Thread *t, Method *method, const Value *const *arguments, Value *result) {
    return !is_boot_class(method->owner) || __real_try_method(t, method, arguments, result);
}

WRAP(Value, call_static, Thread *t, const char *class, const char *name, const char *descriptor,
     const Value *const *arguments) {
    if (subject && starts_with(name, "link") && arguments[0]->object == mirror_of(subject))
        throw_new(t, "LinkageError", "%s was not called", name);
    return __real_call_static(t, class, name, descriptor, arguments);
}

/* ---- Steps ---- */

/* For a loader of this class, the VM finds classes in the parent, and calls no Java code. */
static void make_loader(Thread *t, void *unused) {
    (void)unused;
    loader_object =
        keep(t, construct(t, "jdk/internal/reflect/DelegatingClassLoader",
                          "(Ljava/lang/ClassLoader;)V", WITH(keep(t, vm.roots.system_loader))));
}

/* LeakSanitizer does not search the heap. A class that is never unloaded fills it in the end, and
 * OutOfMemoryError is no proper refusal. */
int __lsan_is_turned_off(void) { return true; }

/* Otherwise the order of the JDK's sets comes from the clock, and a pass would not repeat. */
NATIVE_FUNCTION(fixed_seed) { return of_integer(1); }

int LLVMFuzzerInitialize(__attribute__((unused)) int *argc, __attribute__((unused)) char ***argv) {
    vm.settings = (Settings){.class_path = TEST_CLASSES,
                             .java_home = JAVA_HOME,
                             .main_class = "",
                             .max_heap = 256 * MIB,
                             .stack_size = MIB};
    static Native seed = {"CDS", "getRandomSeedForDumping", fixed_seed};
    add_native(&seed);
    main_thread = start_vm();
    REQUIRE(attempt(main_thread, make_loader, NULL));
    return 0;
}

/* The application loader keeps a lock for each name that it has been asked for. */
static void forget_names(Thread *t, void *unused) {
    (void)unused;
    Object *locks = FIELD(Object *, vm.roots.system_loader, "parallelLockMap");
    call_virtual(t, "java/util/Map", "clear", "()V", WITH(keep(t, locks)));
}

int fuzz_in_jvm(step_fn *body, const uint8_t *data, size_t size) {
    REQUIRE(accepts(main_thread, body, &(Bytes){data, size, NULL}));
    subject = NULL;
    static unsigned runs;
    if (++runs % 1024 == 0) REQUIRE(accepts(main_thread, forget_names, NULL));
    return 0;
}

/* A dynamic constant may need itself, which overflows the stack on any JVM. */
static void check_refusal(Thread *t, Object *thrown) {
    if (thrown->class == vm.stack_overflow) return;
    Object *message = FIELD(Object *, thrown, "detailMessage");
    const char *text = message ? name_in(t, message) : "";
    bool is_proper = extends_named(thrown->class, "java/lang/LinkageError") ||
                     same_text(thrown->class->name, "java/lang/SecurityException") ||
                     strstr(text, "255 dimensions") || strstr(text, "bad parameter count");
    if (!is_proper || !*text) (void)fprintf(stderr, "%s: %s\n", thrown->class->name, text);
    REQUIRE(is_proper && *text);
}

bool accepts(Thread *t, step_fn *step, void *data) {
    Scope scope = scope_open(t);
    bool returned = attempt(t, step, data);
    if (!returned) check_refusal(t, take_exception(t));
    scope_close(t, scope);
    return returned;
}

static void define(Thread *t, void *data) {
    Definition *what = data;
    subject = add_to_loader(t, what->loader, define_class(t, what));
}

Class *try_to_define(Thread *t, Bytes bytes) {
    tn_loader *loader =
        IN_METHOD_AREA(t, tn_loader_new(t->gc, vm.roots.area, loader_object->object, false));
    keep(t, loader);
    accepts(t, define, &(Definition){.loader = loader, .bytes = bytes});
    return (Class *)subject;
}

/* ---- Methods ---- */

static void translate_step(Thread *t, void *method) { translate(t, method); }
static void link_step(Thread *t, void *instruction) { link_instruction(t, instruction); }

static void null_step(Thread *t, void *unused) {
    (void)unused;
    throw_null_operand(t);
}

static void check_null_message(Thread *t) {
    Scope scope = scope_open(t);
    REQUIRE(!attempt(t, null_step, NULL));
    Object *thrown = take_exception(t);
    REQUIRE(same_text(thrown->class->name, "java/lang/NullPointerException"));
    REQUIRE(starts_with(name_in(t, FIELD(Object *, thrown, "detailMessage")), "Cannot "));
    scope_close(t, scope);
}

void exercise_method(Thread *t, Method *method) {
    if (!accepts(t, translate_step, method)) return;
    check_code(method);
    tn_frame *frame =
        tn_frame_push(t->stack, method, method->owner, method->local_count, method->operand_count);
    REQUIRE(frame);
    memset(frame->slots, 0, frame->slot_count * sizeof *frame->slots);
    Code *code = method->code;
    for (size_t i = 0; i < code->length; i = next_index(code, i)) {
        Instruction *each = &code->instructions[i];
        frame->pc = each;
        bool unlinked = each->operation == OP_UNLINKED || each->operation == OP_UNLINKED_CALL;
        if (unlinked && !accepts(t, link_step, each)) continue;
        if (dereferences(method, i)) check_null_message(t);
    }
    tn_frame_pop(t->stack);
    analyze_escapes(t, method);
}
