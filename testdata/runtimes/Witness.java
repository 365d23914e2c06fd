import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Paths;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/**
 * usage: Witness [asleep | FOLDER]
 *
 * <p>Sleeps in many kinds of place, and prints Java's own backtrace of each as a folded stack, with
 * only the frames of its own files. With "asleep" it only starts threads that sleep for good. FOLDER
 * has classes Made0, Made1 and so on, which it loads, runs and unloads in turn.
 */
public class Witness {
    private static final int SLEEP_LINE = 29;
    static volatile int sink;

    public static void pause(long nanos) {
        StringBuilder line = new StringBuilder("Witness.pause:Witness.java:" + SLEEP_LINE);
        StackTraceElement[] frames = new Throwable().getStackTrace();
        for (int i = 1; i < frames.length; i++) {
            StackTraceElement frame = frames[i];
            if (frame.getModuleName() == null)
                line.insert(0, String.format("%s.%s:%s:%d;", frame.getClassName(),
                        frame.getMethodName(), frame.getFileName(), frame.getLineNumber()));
        }
        System.out.println(line);
        LockSupport.parkNanos(nanos);
    }

    static int inner(int round) {
        if (round % 2000 == 1999)
            pause(2_000_000);
        return round * 3;
    }

    static int middle(int round) {
        return inner(round) + 1;
    }

    /** It is interpreted at first, and then compiled with its callees inlined. */
    static int outer(int round) {
        return middle(round) ^ round;
    }

    static class Shape {
        int sides(int round) {
            return round == -1 ? surprise() : 4;
        }
    }

    static class Circle extends Shape {
        @Override
        int sides(int round) {
            return 0;
        }
    }

    /** A second kind of shape undoes what was compiled for the first, in the callers' frames too. */
    static int surprise() {
        sink = new Circle().sides(0);
        pause(2_000_000);
        return 1;
    }

    static int measure(Shape shape, int round) {
        return shape.sides(round) + inner(round);
    }

    static void descend(int depth, long nanos) {
        if (depth > 0)
            descend(depth - 1, nanos);
        else
            pause(nanos);
    }

    static void runMadeClasses(String folder) throws ReflectiveOperationException, IOException {
        URL[] path = {Paths.get(folder).toUri().toURL()};
        for (int i = 0; Paths.get(folder, "Made" + i + ".class").toFile().exists(); i++) {
            try (URLClassLoader loader = new URLClassLoader(path)) {
                ((Runnable) loader.loadClass("Made" + i).getConstructor().newInstance()).run();
            }
            System.gc();
        }
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 0 && args[0].equals("asleep")) {
            for (int i = 0; i < 20; i++) {
                int depth = i % 5;
                new Thread(() -> descend(depth, Long.MAX_VALUE), "a-sleeper-with-a-long-name-" + i).start();
            }
            return;
        }
        descend(70, 2_000_000);
        IntStream.range(0, 2).forEach(i -> pause(2_000_000));
        Shape shape = new Shape();
        for (int round = 0; round < 300_000; round++)
            sink = outer(round) + measure(shape, round);
        sink = measure(shape, -1);
        if (args.length > 0)
            runMadeClasses(args[0]);
        Thread.sleep(100);
    }
}
