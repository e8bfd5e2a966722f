// stress=4999
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;

/** java.util.concurrent, with several threads at once. */
public class Concurrency {
    static final int THREADS = 4, ROUNDS = 500;
    static final ExecutorService pool = Executors.newFixedThreadPool(THREADS);

    interface Step { void run(int round) throws Exception; }

    static void together(int rounds, Step step) throws Exception {
        CyclicBarrier start = new CyclicBarrier(THREADS);
        Callable<Void> task = () -> {
            start.await();
            for (int i = 0; i < rounds; i++) step.run(i);
            return null;
        };
        for (Future<Void> each : pool.invokeAll(Collections.nCopies(THREADS, task))) each.get();
    }

    static class Fibonacci extends RecursiveTask<Integer> {
        final int n;
        Fibonacci(int n) { this.n = n; }
        @Override protected Integer compute() {
            if (n < 2) return n;
            ForkJoinTask<Integer> other = new Fibonacci(n - 1).fork();
            return new Fibonacci(n - 2).compute() + other.join();
        }
    }

    record Link(int value, Link next) {}

    static void sharedData() throws Exception {
        AtomicLong atomic = new AtomicLong();
        LongAdder adder = new LongAdder();
        AtomicReference<Link> stack = new AtomicReference<>();
        Map<Integer, Integer> hashed = new ConcurrentHashMap<>(), skipping = new ConcurrentSkipListMap<>();
        Queue<Integer> queue = new ConcurrentLinkedQueue<>();
        Set<String> interned = Collections.synchronizedSet(Collections.newSetFromMap(new IdentityHashMap<>()));
        together(ROUNDS, i -> {
            atomic.addAndGet(i);
            adder.increment();
            stack.updateAndGet(top -> new Link(i, top));
            hashed.merge(i, 1, Integer::sum);
            skipping.merge(i % 20, i, Integer::sum);
            queue.add(i);
            interned.add(Integer.toString(i, 3).intern());
        });
        long sum = 0;
        for (Link each = stack.get(); each != null; each = each.next) sum += each.value;
        Check.show("shared data", atomic, adder, sum, hashed.hashCode(), skipping.hashCode(), queue.size(), interned.size());
    }

    static void locks() throws Exception {
        int[] counts = new int[3];
        Lock fair = new ReentrantLock(true), writer = new ReentrantReadWriteLock().writeLock();
        Semaphore permit = new Semaphore(1);
        BlockingQueue<Integer> bounded = new ArrayBlockingQueue<>(2);
        AtomicInteger taken = new AtomicInteger();
        Phaser phaser = new Phaser(THREADS);
        together(100, i -> {
            fair.lock(); counts[0]++; fair.unlock();
            writer.lock(); counts[1]++; writer.unlock();
            permit.acquire(); counts[2]++; permit.release();
            bounded.put(i);
            taken.addAndGet(bounded.take());
            if (i % 10 == 0) phaser.arriveAndAwaitAdvance();
        });
        Check.show("locks", counts, taken, phaser.getPhase(), bounded.poll(1, TimeUnit.MILLISECONDS));
    }

    static class First { static final Object ONLY = new Object(); }

    /** The threads race to load, link and initialise, while classes are unloaded around them. */
    static void firstUses() throws Exception {
        Set<Object> seen = Collections.synchronizedSet(Collections.newSetFromMap(new IdentityHashMap<>()));
        byte[] bytes = new Assembler("Brief").function("run", "()Ljava/lang/Object;", "ldc_w string=brief areturn").bytes();
        together(50, i -> {
            Runnable constant = () -> {};
            seen.addAll(List.of(constant, First.ONLY, new First[0][0].getClass()));
            seen.add(new Loader().define(null, bytes).getMethod("run").invoke(null));
            if (i % 25 == 24) System.gc();
        });
        Check.show("one of each", seen.size());
    }

    static void futures() throws Exception {
        Check.show("composed", CompletableFuture.supplyAsync(() -> 6, pool).thenCombine(CompletableFuture.supplyAsync(() -> 7), (a, b) -> a * b).get());
        Check.ask("failed", () -> pool.submit(() -> { throw new IllegalStateException("task"); }).get());
        Check.ask("timed out", () -> new CompletableFuture<>().get(1, TimeUnit.MILLISECONDS));
        Future<?> endless = pool.submit(() -> new SynchronousQueue<>().take());
        Check.show("cancelled", endless.cancel(true));
        ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
        Check.show("scheduled", timer.schedule(() -> "later", 2, TimeUnit.MILLISECONDS).get(), timer.shutdownNow());
        Check.show("fork and join", new ForkJoinPool(3).invoke(new Fibonacci(15)));
    }

    public static void main(String[] args) throws Exception {
        sharedData();
        locks();
        firstUses();
        futures();
        pool.shutdown();
        Check.show("terminated", pool.awaitTermination(1, TimeUnit.DAYS));
    }
}
