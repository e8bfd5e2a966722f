/** What the programs that work in a temporary folder share. */
class InFolder {
    /** The folder's name, which is never printed. */
    static String hidden;

    /** Prints the result or the exception. */
    static void show(String label, Check.Query query) {
        Object result;
        try {
            result = query.get();
        } catch (Throwable thrown) {
            result = thrown;
        }
        System.out.println(label + ": " + String.valueOf(result).replace(hidden, "ROOT"));
    }

    static void attempt(String label, Check.Action action) {
        show(label, () -> {
            action.run();
            return "done";
        });
    }
}
