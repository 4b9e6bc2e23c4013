// Totals orders on two threads, with two mistakes for the tools to find.
//
//     bromo -Xexplain examples/Orders.java
//     bromo '-Xbench:Orders.parse*' examples/Orders.java
import java.util.*;
import java.util.regex.Pattern;

public class Orders {
    record Order(String item, int count) {}

    static final Pattern SEPARATOR = Pattern.compile(" *; *");
    static final Map<String, Integer> TOTALS = new TreeMap<>();
    static String sample = "tea ; 12";

    static Order parse(String line) {
        String[] parts = line.split(" *; *");
        return new Order(parts[0], Integer.parseInt(parts[1]));
    }

    static void book(String line) {
        synchronized (TOTALS) {
            Order order = parse(line);
            TOTALS.merge(order.item(), order.count(), Integer::sum);
        }
    }

    static void serve() {
        for (int i = 0; i < 400_000; i++) book("item" + i % 3 + " ; " + i % 10);
    }

    static String[] parseAfresh() { return sample.split(" *; *"); }
    static String[] parseWithPattern() { return SEPARATOR.split(sample); }
    static int parseConstant() { return "12".length(); }

    public static void main(String[] args) throws InterruptedException {
        List<Thread> clerks = List.of(new Thread(Orders::serve, "Ada"), new Thread(Orders::serve, "Bo"));
        clerks.forEach(Thread::start);
        for (Thread clerk : clerks) clerk.join();
        System.out.println(TOTALS);
    }
}
