/* Fuzzes the JVM with class files. It defines each, asks what reflection would, initialises it, and
 * translates and links its methods. */
#include "fuzz.h"
#include "jvm.h"

typedef struct Question {
    const char *class, *native;
    const Value *about;
} Question;

/* The native method itself, since java.base has its own ways to complain. None takes more than a
 * boolean. */
static Value answer(Thread *t, const Question *question) {
    FOR_EACH_METHOD (each, boot_class(t, question->class)) {
        if (same_text(each->name, question->native))
            return call_method(t, each, WITH(question->about, INTEGER(false)));
    }
    die("%s has no method %s", question->class, question->native);
}

static void ask(Thread *t, void *question) { answer(t, question); }

static void ask_for_parameters(Thread *t, void *question) {
    const Value *members = keep(t, answer(t, question).object);
    for (int64_t i = 0; i < members->array->length; i++) {
        const Value *member = keep(t, ELEMENTS(Object *, members->array)[i]);
        answer(t, &(Question){"java/lang/reflect/Executable", "getParameters0", member});
    }
}

static void reflect_on(Thread *t, const Class *class) {
    static const char *const natives[] = {
        "getModifiers",         "getInterfaces0",      "getDeclaringClass0",
        "getSimpleBinaryName0", "getDeclaredClasses0", "getEnclosingMethod0",
        "getNestMembers0",      "getRawAnnotations",   "getPermittedSubclasses0",
        "getGenericSignature0", "getDeclaredFields0",  "getRecordComponents0"};
    Question question = {"java/lang/Class", NULL, keep(t, mirror_of(class))};
    for (size_t i = 0; i < COUNT_OF(natives); i++) {
        question.native = natives[i];
        accepts(t, ask, &question);
    }
    question.native = "getDeclaredMethods0";
    accepts(t, ask_for_parameters, &question);
    question.native = "getDeclaredConstructors0";
    accepts(t, ask_for_parameters, &question);
}

static void initialize_step(Thread *t, void *class) { initialized(t, class); }

static void exercise_class(Thread *t, void *bytes) {
    Class *class = try_to_define(t, *(Bytes *)bytes);
    if (!class) return;
    reflect_on(t, class);
    accepts(t, initialize_step, class);
    FOR_EACH_METHOD (each, class) exercise_method(t, each);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_in_jvm(exercise_class, data, size);
}

/* A file that changes its length is nearly always refused at once, so most changes keep it. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    if (size == 0 || rand_r(&seed) % 8 == 0) return LLVMFuzzerMutate(data, size, most);
    size_t start = (size_t)rand_r(&seed) % size, length = 1 + (size_t)rand_r(&seed) % 4;
    if (length > size - start) length = size - start;
    LLVMFuzzerMutate(data + start, length, length);
    return size;
}
