/** Sleeps in a method until it is killed. Creates the file "ready" after a few rounds. */
public class Sleeper {
	static void takeFromPool(long millis) throws InterruptedException {
		Thread.sleep(millis);
	}

	public static void main(String[] arguments) throws Exception {
		for (int round = 0;; round++) {
			takeFromPool(2);
			if (round == 3)
				new java.io.File("ready").createNewFile();
		}
	}
}
