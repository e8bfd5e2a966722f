// stress=1999
import java.util.ArrayDeque;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Threads, monitors and interrupts, and how the VM ends when its last thread does. */
public class Threads {
    static int counter;
    static synchronized void count() { counter++; }

    static void awaitState(Thread thread, Thread.State state) { Check.await(() -> thread.getState() == state); }

    static void exclusion() throws InterruptedException {
        Thread[] all = new Thread[4];
        for (int i = 0; i < all.length; i++) {
            all[i] = Check.start(() -> {
                for (int n = 0; n < 3000; n++) {
                    count();
                    synchronized (Threads.class) { count(); counter += new int[] {1}[0]; }
                }
            });
        }
        for (Thread each : all) each.join();
        Check.show("counted", counter);
    }

    static void handOver() throws InterruptedException {
        ArrayDeque<int[]> box = new ArrayDeque<>();
        Thread producer = Check.start(() -> {
            for (int i = 1; i <= 300; i++) {
                synchronized (box) {
                    synchronized (box) { while (box.size() == 2) box.wait(); }
                    box.add(new int[] {i});
                    box.notify();
                }
            }
        });
        long digest = 0;
        for (int i = 0; i < 300; i++) {
            synchronized (box) {
                while (box.isEmpty()) box.wait();
                digest = digest * 31 + box.remove()[0];
                box.notifyAll();
            }
        }
        producer.join();
        Check.show("handed over", digest);
    }

    static void interrupt(String label, Thread.State state, Check.Action waiting) throws InterruptedException {
        CountDownLatch ready = new CountDownLatch(1);
        Thread thread = Check.start(() -> {
            ready.countDown();
            Check.attempt(label, waiting);
            Check.show("  flag", Thread.interrupted());
            Thread.currentThread().interrupt();
            Check.attempt("  beforehand", waiting);
        });
        ready.await();
        awaitState(thread, state);
        thread.interrupt();
        thread.join();
    }

    static void interrupts() throws InterruptedException {
        Object lock = new Object();
        Thread main = Thread.currentThread();
        interrupt("sleep", Thread.State.TIMED_WAITING, () -> Thread.sleep(Long.MAX_VALUE));
        interrupt("wait", Thread.State.WAITING, () -> { synchronized (lock) { while (true) lock.wait(); } });
        interrupt("timed wait", Thread.State.TIMED_WAITING, () -> { synchronized (lock) { while (true) lock.wait(1 << 30); } });
        interrupt("join", Thread.State.WAITING, main::join);
        interrupt("park", Thread.State.WAITING, () -> { while (!Thread.currentThread().isInterrupted()) LockSupport.park(); });
        synchronized (lock) { lock.wait(1); lock.wait(0, 1); }
        LockSupport.unpark(main);
        LockSupport.park();
        LockSupport.parkNanos(1000);
        LockSupport.parkUntil(1);
        Check.attempt("negative sleep", () -> Thread.sleep(-1));
    }

    static void states() throws InterruptedException {
        Object lock = new Object();
        Thread thread = new Thread(() -> { synchronized (lock) { Check.show("entered", Thread.holdsLock(lock)); } }, "named");
        Check.show("new", thread, thread.getState(), thread.isAlive(), thread.isDaemon());
        synchronized (lock) {
            thread.start();
            awaitState(thread, Thread.State.BLOCKED);
            System.gc();
            thread.interrupt();
            thread.join(5);
            Check.show("blocked", thread.isAlive(), Thread.getAllStackTraces().containsKey(thread));
        }
        thread.join();
        Check.show("ended", thread.getState(), thread.isAlive(), thread.getThreadGroup());
        Check.attempt("started twice", thread::start);
    }

    static void uncaught() throws InterruptedException {
        Runnable fail = () -> { throw new IllegalStateException(Thread.currentThread().getName()); };
        Thread own = new Thread(fail, "own"), other = new Thread(fail, "other");
        own.setUncaughtExceptionHandler((thread, e) -> { Check.show("its handler", e); throw new Error("ignored"); });
        Thread.setDefaultUncaughtExceptionHandler((thread, e) -> Check.show("the default handler", e, (Object) e.getStackTrace()[0]));
        for (Thread each : new Thread[] {own, other}) {
            each.start();
            each.join();
        }
    }

    static void locals() throws InterruptedException {
        ThreadLocal<String> own = ThreadLocal.withInitial(() -> "initial"), inherited = new InheritableThreadLocal<>();
        own.set("main's");
        inherited.set("main's");
        Check.start(() -> Check.show("thread locals", own.get(), inherited.get())).join();
    }

    public static void main(String[] args) throws InterruptedException {
        Thread main = Thread.currentThread();
        Check.show("main", main, main.getThreadGroup().getParent().getName());
        exclusion();
        handOver();
        interrupts();
        states();
        uncaught();
        locals();
        for (int i = 0; i < 50; i++) Check.start(Thread::yield).join();
        Thread daemon = new Thread(() -> { while (true) LockSupport.park(); });
        daemon.setDaemon(true);
        daemon.start();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> Check.show("the hook is last", daemon.isAlive())));
        Check.start(() -> { main.join(); Check.show("a thread outlives main", main.getState()); });
    }
}
