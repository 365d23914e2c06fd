import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** usage: Kitchen TROUBLE. A restaurant with one planted trouble. It prints a line once that has begun. */
public class Kitchen {
    static final Object OVEN = new Object(), PAN = new Object(), KNIFE = new Object();
    static final ReentrantLock GRILL = new ReentrantLock();
    static volatile long sink;

    static void rest(long millis) {
        LockSupport.parkNanos(millis * 1_000_000);
    }

    static void bake(long millis) {
        try {
            Thread.sleep(millis); // line: bake
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void useOven(long millis) {
        synchronized (OVEN) { // line: oven
            bake(millis);
        }
        rest(1);
    }

    static void useGrill() {
        GRILL.lock(); // line: grill
        bake(30);
        GRILL.unlock();
        rest(1);
    }

    static void takeBoth(Object first, Object second) {
        synchronized (first) {
            bake(50);
            synchronized (second) { // line: both
                sink++;
            }
        }
    }

    static long whisk(long seed) {
        for (int i = 0; i < 1000; i++)
            seed = seed * 31 + Long.toString(seed).length();
        return seed;
    }

    static void stackPlates() {
        List<long[]> kept = new ArrayList<>();
        for (int i = 0; i < 1_000_000; i++)
            kept.add(new long[1]);
        while (!kept.isEmpty())
            System.gc(); // line: plates
    }

    static void repeat(int threads, Runnable work) {
        for (int i = 0; i < threads; i++)
            new Thread(() -> {
                while (true)
                    work.run();
            }, "line-cook-of-the-evening-" + i).start();
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
        case "monitor": repeat(3, () -> useOven(30)); break;
        case "kept": repeat(3, () -> useOven(600_000)); break;
        case "lock": repeat(3, Kitchen::useGrill); break;
        case "busy": repeat(1, () -> sink = whisk(sink)); break;
        case "garbage": repeat(1, Kitchen::stackPlates); repeat(1, () -> sink = whisk(sink)); break;
        case "deadlock":
            new Thread(() -> takeBoth(OVEN, PAN)).start();
            new Thread(() -> takeBoth(PAN, KNIFE)).start();
            new Thread(() -> takeBoth(KNIFE, OVEN)).start();
            break;
        default:
            ExecutorService cooks = Executors.newFixedThreadPool(4);
            System.out.println("open");
            while (true)
                cooks.submit(() -> bake(30)).get(); // line: result
        }
        bake(300);
        System.out.println("open");
    }
}
