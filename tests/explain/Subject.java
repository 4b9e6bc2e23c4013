// javac: -g
import java.nio.file.Files;
import java.nio.file.Path;

// Does some work for the compiler to decide about, and then what its first argument says.
public class Subject {
    interface Shape { int area(); }
    record Square(int side) implements Shape { public int area() { return side * side; } }
    record Strip(int length) implements Shape { public int area() { return length; } }
    record Pair(int left, int right) {}

    static Object escaped;

    static int work(Shape shape, int[] data) {
        int sum = shape.area(); // call
        Pair pair = new Pair(sum, data.length); // removed
        for (int i = 0; i < data.length; i++) sum = sum * 31 + data[i]; // loop
        escaped = new int[sum & 63]; // kept
        return sum + pair.right() + opaque("</script><script>console.error('escaped')</script>"); // opaque
    }

    static int opaque(String text) {
        return text.length();
    }

    static synchronized long traced(int count, String name) {
        long total = 1L << 40;
        try {
            total += 10 / count;
        } catch (ArithmeticException e) {
            if (total > 0) throw new IllegalStateException(name);
        }
        return total;
    }

    public static void main(String[] args) throws Exception {
        int sum = 0;
        int[] data = new int[400];
        for (int i = 0; i < 150_000; i++) sum += work(i < 100_000 ? new Square(i) : new Strip(i), data);
        System.out.println(sum);
        switch (args[0]) {
            case "return" -> {}
            case "exit" -> System.exit(7);
            case "throw" -> throw new IllegalStateException("thrown");
            case "trace" -> traced((int) traced(5, "café") - 2, "zero");
            case "varies" -> System.out.println(ProcessHandle.current().pid());
            case "wait" -> {
                Files.writeString(Path.of("waiting"), ProcessHandle.current().pid() + "\n");
                Thread.sleep(100_000);
            }
            case "echo" -> {
                String line = new java.util.Scanner(System.in).nextLine();
                Files.writeString(Path.of("seen" + ProcessHandle.current().pid()), line + args[1]);
            }
            default -> throw new IllegalArgumentException(args[0]);
        }
    }
}
