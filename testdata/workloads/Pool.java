import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Pool THREADS SECONDS: a pool of threads whose requests, of twelve kinds, share one connection and
 * one log. Nearly all of the waiting ends in plantedQuery.
 */
public final class Pool {
	private static final ReentrantLock connection = new ReentrantLock();
	private static final Object log = new Object();

	private static void plantedQuery() {
		LockSupport.parkNanos(100_000);
	}

	private static void query() {
		connection.lock();
		try {
			plantedQuery();
		} finally {
			connection.unlock();
		}
	}

	private static void audit() {
		synchronized (log) {
			query();
		}
	}

	private static void login() { query(); }
	private static void logout() { query(); }
	private static void search() { query(); }
	private static void browse() { query(); }
	private static void rate() { query(); }
	private static void track() { query(); }
	private static void order() { query(); audit(); }
	private static void pay() { query(); audit(); }
	private static void refund() { audit(); query(); }
	private static void register() { audit(); query(); }
	private static void cancel() { audit(); }
	private static void report() { query(); query(); }

	public static void main(String[] arguments) throws InterruptedException {
		int threads = Integer.parseInt(arguments[0]);
		long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(Long.parseLong(arguments[1]));
		List<Runnable> kinds = List.of(Pool::login, Pool::logout, Pool::search, Pool::browse,
				Pool::rate, Pool::track, Pool::order, Pool::pay, Pool::refund,
				Pool::register, Pool::cancel, Pool::report);
		ArrayBlockingQueue<Runnable> requests = new ArrayBlockingQueue<>(threads);
		ThreadPoolExecutor pool =
				new ThreadPoolExecutor(threads, threads, 0, TimeUnit.SECONDS, requests);
		pool.prestartAllCoreThreads();
		while (System.nanoTime() < end) {
			requests.put(kinds.get(ThreadLocalRandom.current().nextInt(kinds.size())));
		}
		pool.shutdown();
		pool.awaitTermination(1, TimeUnit.MINUTES);
	}
}
