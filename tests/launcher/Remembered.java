// Each hot method depends on one thing that `tests/suite/saved_code.rs` changes between runs.
public class Remembered {
    static final int FACTOR = Integer.getInteger("factor", 3);
    static final int[] TABLE = new int[Integer.getInteger("length", 8)];

    static int viaMethod(int i) {
        return Step.next(i);
    }

    static int viaSuperclass(Square square, int i) {
        return square.side * i + square.weight();
    }

    static long viaConstant(int i) {
        return Limit.VALUE + Limit.literal() + i;
    }

    static int viaStaticFinal(int i) {
        return i * FACTOR + TABLE.length;
    }

    static int viaHierarchy(Shape shape) {
        return shape.corners();
    }

    static void vectors(int[] numbers) {
        for (int i = 0; i < numbers.length; i++) {
            numbers[i] = numbers[i] * 3 + 1;
        }
    }

    // Its saved code needs a class and a literal that this run must not touch before their time.
    static Object late(int i) {
        return i % 5000 == 4999 ? new Late().with("a late literal") : null;
    }

    public static void main(String[] args) {
        Square square = new Square();
        Shape shape = Boolean.getBoolean("triangle") ? new Triangle() : square;
        int[] numbers = new int[200];
        long[] sums = new long[6];
        for (int i = 0; i < 30_000; i++) {
            sums[0] += viaMethod(i);
            sums[1] += viaSuperclass(square, i);
            sums[2] += viaConstant(i);
            sums[3] += viaStaticFinal(i);
            sums[4] += viaHierarchy(shape);
            vectors(numbers);
            sums[5] += numbers[i % numbers.length] + (late(i) == null ? 0 : 1);
            if (i == 4000) {
                String text = new StringBuilder("a late").append(" literal").toString();
                System.out.println("interned first: " + (text.intern() == text));
            }
        }
        System.out.println(java.util.Arrays.toString(sums));
    }
}

class Step {
    static int next(int i) {
        return i * 31 + 7;
    }
}

class Limit {
    static final long VALUE = Long.valueOf(1234567L);

    static long literal() {
        return 7654321L;
    }
}

class Shape {
    int first = 1;

    int weight() {
        return 2;
    }

    int corners() {
        return 4;
    }
}

class Square extends Shape {
    int side = 5;
}

class Triangle extends Shape {
    int corners() {
        return 3;
    }
}

class Late {
    static {
        System.out.println("Late is initialised");
    }

    Object with(String text) {
        return text;
    }
}
