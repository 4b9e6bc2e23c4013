// What JDK 21 added to the language and to reflection.
// release: 21
import java.lang.reflect.AccessFlag;
import java.util.*;

public class Patterns {
    sealed interface Shape { }
    record Circle(double radius) implements Shape { }
    record Pair(Shape left, Shape right) implements Shape { }
    enum Empty implements Shape { ONE, OTHER }

    static String describe(Object object) {
        return switch (object) {
            case null -> "null";
            case Pair(Circle(var radius), Shape right) when radius > 1 -> "large, and " + describe(right);
            case Empty.ONE -> "one";
            case Shape shape -> shape.toString();
            default -> "other";
        };
    }

    public static void main(String[] args) {
        for (Object object : Arrays.asList(null, new Pair(new Circle(2), Empty.ONE), new Pair(new Circle(1), Empty.OTHER), 3)) System.out.println(describe(object));
        for (Class<?> type : List.of(Patterns.class, Circle.class, Shape.class, int.class, Circle[].class)) System.out.println(new TreeSet<AccessFlag>(type.accessFlags()));
        System.out.println(new ArrayList<>(List.of(1, 2, 3)).reversed());
    }
}
