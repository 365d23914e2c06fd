import java.util.concurrent.locks.LockSupport;

/** Sleeps under interpreted and then compiled methods, for a given number of rounds. */
public final class Sleepers {
    private static long sum;

    private Sleepers() {}

    private static void inner(boolean sleeps) {
        sum += Long.toString(sum).length();
        if (sleeps) {
            LockSupport.parkNanos(2_000_000);
        }
    }

    private static void middle(boolean sleeps) {
        inner(sleeps);
    }

    private static void outer() {
        for (int i = 0; i < 1000; i++) {
            middle(i == 500);
        }
    }

    public static void main(String[] arguments) {
        Thread.currentThread().setName("sleeper");
        for (int round = Integer.parseInt(arguments[0]); round > 0; round--) {
            outer();
        }
    }
}
