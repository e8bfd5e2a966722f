import java.util.HashMap;
import java.util.Map;

/** A class loader for assembled classes, which it defines at once or when they are asked for. */
class Loader extends ClassLoader {
    private final Map<String, byte[]> offered = new HashMap<>();

    Loader(Assembler... classes) { this(Loader.class.getClassLoader(), classes); }

    Loader(ClassLoader parent, Assembler... classes) {
        super(parent);
        for (Assembler each : classes) offered.put(each.name.replace('/', '.'), each.bytes());
    }

    Class<?> define(String name, byte[] bytes) { return defineClass(name, bytes, 0, bytes.length); }
    Class<?> define(Assembler source) { return define(null, source.bytes()); }
    boolean hasLoaded(String name) { return findLoadedClass(name) != null; }

    @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
        if (!offered.containsKey(name)) throw new ClassNotFoundException(name);
        return define(name, offered.get(name));
    }

    /** Calls a static method with no parameters, and throws what it throws. */
    static Object call(Class<?> owner, String method) throws Throwable {
        try {
            return owner.getMethod(method).invoke(null);
        } catch (java.lang.reflect.InvocationTargetException e) {
            throw e.getCause();
        }
    }
}
