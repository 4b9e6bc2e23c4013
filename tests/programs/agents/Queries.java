// What the tool interface says of classes, members and the heap, and a native method that an agent has wrapped.
import java.util.*;

public class Queries {
    static { System.loadLibrary("Queries"); }

    static native String describe(Class<?> type);
    static native void tag(Object object, long tag);
    static native String references(Object start);
    static native int instances(Class<?> type, boolean fromRoots);
    static native int referrers(Object object);
    static native long sumOfFreedTags();

    static int twice(int number) { return wrapped_twice(number) + 1; }
    static int wrapped_twice(int number) { return again_wrapped_twice(number) + 1; }
    static native int again_wrapped_twice(int number);

    interface Named { int LIMIT = 3; String name(); }

    static class Base { Object first; short small = -2; }

    static final class Node<T> extends Base implements Named {
        static Object shared;
        T value;
        Object[] more;

        public String name() {
            List<String> parts = new ArrayList<>();
            for (long i = 0; i < small; i++) parts.add("part");
            return parts.toString();
        }
    }

    static Node<String> kept = new Node<>();

    public static void main(String[] args) throws Exception {
        for (Class<?> type : List.of(Node.class, Named.class, Node[].class, int.class)) System.out.print(describe(type));
        kept.first = kept;
        kept.value = new String("text");
        kept.more = new Object[] {null, new int[] {4, 5}, kept.value};
        Object[] tagged = {kept, kept.value, kept.more, kept.more[1]};
        for (int i = 0; i < tagged.length; i++) tag(tagged[i], i + 1);
        tagged = null;
        System.gc();
        System.out.println(new TreeSet<>(List.of(references(kept).split("\n"))));
        Node.shared = new Node<>();
        System.out.println(instances(Node.class, true) + " " + instances(Node.class, false) + " " + referrers(kept.value));
        kept.more = null;
        while (sumOfFreedTags() != 3 + 4) Thread.sleep(10);
        System.out.println(twice(20));
    }
}
