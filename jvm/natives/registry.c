/* Finds the C function of a native method. Only java.base has any. */
#include "classes/class.h"

static const Native *natives;

void add_native(Native *native) {
    native->next = natives;
    natives = native;
}

Value do_nothing(Thread *t, Value *args) {
    (void)t, (void)args;
    return NOTHING;
}

/* Some classes start by having the VM look up their fields or register their methods, which needs
 * no doing here. */
NativeFunction find_native(const Method *method) {
    if (!is_boot_class(method->owner)) return NULL;
    const char *class = method->owner->name + strlen(method->owner->name);
    while (class[-1] != '/' && class[-1] != '$') class --;
    for (const Native *each = natives; each; each = each->next) {
        if (same_text(each->name, method->name) && same_text(each->class, class))
            return each->function;
    }
    bool prepares = same_text(method->name, "registerNatives") ||
                    same_text(method->name, "initIDs") || same_text(method->name, "initNative");
    return prepares ? do_nothing : NULL;
}
