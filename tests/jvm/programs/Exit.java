// stress=4999
/** System.exit from another thread runs the hooks, waits for no other thread, and gives its status. */
public class Exit {
    static volatile boolean spinning;

    public static void main(String[] args) throws InterruptedException {
        Runtime runtime = Runtime.getRuntime();
        Thread removed = new Thread(() -> Check.show("a removed hook"));
        runtime.addShutdownHook(removed);
        runtime.addShutdownHook(new Thread(() -> {
            System.gc(); // which must stop the loop below
            Check.attempt("a hook adds another", () -> runtime.addShutdownHook(removed));
        }));
        Check.show("removed", runtime.removeShutdownHook(removed));
        Check.start(() -> { for (spinning = true;;) {} });
        Check.start(() -> {
            Check.await(() -> spinning);
            try {
                System.exit(42);
            } finally {
                Check.show("finally");
            }
        }).join();
        Check.show("after the exit");
    }
}
