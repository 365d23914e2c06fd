import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;

/** A server that answers as tally.py does, on the port that is its argument. */
public class Tally {
    static long tally(long number, int depth) {
        return depth > 0 ? (tally(number, depth - 1) * 31 + depth) % 1000003 : number;
    }

    public static void main(String[] arguments) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])), 0);
        server.createContext("/", exchange -> {
            long number = Long.parseLong(exchange.getRequestURI().getPath().substring(1));
            byte[] body = Long.toString(tally(number, 20)).getBytes();
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.start();
    }
}
