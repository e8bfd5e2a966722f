// stress=997
import java.lang.invoke.MethodHandles;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;

/** A class goes, with its statics and constants, once it has no instance, loader or Class in reach. */
public class Unloading {
    static final Assembler PLUGIN = new Assembler("Plugin").constructor()
        .field(Assembler.PUBLIC | Assembler.STATIC, "state", "Ljava/lang/Object;")
        .function("constant", "()Ljava/lang/String;", "ldc_w string=only-the-plugin-has-this areturn")
        .function("trace", "()Ljava/lang/Object;", "new class=java/lang/Error dup invokespecial method=java/lang/Error.<init>:()V areturn")
        .function("running", "()V", "invokestatic method=Unloading.whileRunning:()V return");
    static final Assembler HEIR = new Assembler(Assembler.PUBLIC, "Heir", "Plugin").constructor();
    static final Assembler USER = new Assembler("User").function("run", "()V", "ldc_w class=Plugin pop return");

    interface Hold { Object on(Class<?> plugin) throws Throwable; }

    static WeakReference<Object> type, loader, state, constant;
    static Object held;

    static Class<?> load() throws Throwable {
        Class<?> plugin = new Loader().define(PLUGIN);
        plugin.getField("state").set(null, new Object[] {plugin, plugin.getConstructor().newInstance()});
        type = Check.watch(plugin);
        loader = Check.watch(plugin.getClassLoader());
        state = Check.watch(plugin.getField("state").get(null));
        constant = Check.watch(Loader.call(plugin, "constant"));
        return plugin;
    }

    static void report(String label) {
        Check.show(label, Check.survives(type), !loader.refersTo(null), !state.refersTo(null), !constant.refersTo(null));
    }

    static void withheld(String label, Hold hold) throws Throwable {
        held = hold.on(load());
        report(label);
        held = null;
        report("  let go");
    }

    public static void whileRunning() { report("a method that is running"); }

    public static void whileInitializing() { Check.show("an initialiser that is running", Check.survives(loader)); }

    static Class<?> hidden(MethodHandles.Lookup.ClassOption... options) throws IllegalAccessException {
        return MethodHandles.lookup().defineHiddenClass(new Assembler("Hidden").constructor().bytes(), true, options).lookupClass();
    }

    static void hiddenClasses() throws Throwable {
        held = hidden().getConstructor().newInstance();
        type = Check.watch(held.getClass());
        Check.show("a hidden class with an instance", Check.survives(type));
        held = null;
        Check.show("  goes before its loader", Check.survives(type));
        Check.show("  unless it is strong", Check.survives(Check.watch(hidden(MethodHandles.Lookup.ClassOption.STRONG))));
    }

    static Loader watchedLoader(Assembler source) {
        Loader made = new Loader(source);
        loader = Check.watch(made);
        return made;
    }

    public static void main(String[] args) throws Throwable {
        withheld("nothing", plugin -> null);
        withheld("an instance", plugin -> plugin.getConstructor().newInstance());
        withheld("its loader", Class::getClassLoader);
        withheld("its Class", plugin -> plugin);
        withheld("an instance of a subclass", plugin -> new Loader(plugin.getClassLoader()).define(HEIR).getConstructor().newInstance());
        withheld("an empty array", plugin -> Array.newInstance(plugin, 0, 0));
        withheld("a Method", plugin -> plugin.getMethod("constant"));
        withheld("a stack trace", plugin -> Loader.call(plugin, "trace"));
        withheld("a class that resolved it", plugin -> {
            Class<?> user = new Loader((ClassLoader) null) {
                @Override protected Class<?> findClass(String name) { return (Class<?>) type.get(); }
            }.define(USER);
            Loader.call(user, "run");
            return user;
        });
        withheld("only its constant", plugin -> Loader.call(plugin, "constant"));
        Loader.call(load(), "running");
        report("  returned");
        Class.forName("Starter", true, watchedLoader(new Assembler("Starter")
            .function("<clinit>", "()V", "invokestatic method=Unloading.whileInitializing:()V return")));
        Check.show("  returned", Check.survives(loader));
        hiddenClasses();
    }
}
