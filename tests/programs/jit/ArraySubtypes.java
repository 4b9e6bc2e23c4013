// Compiled tests for array types, and for classes that are known only when the code runs, agree with Class.isInstance.
import java.io.Serializable;
import java.util.*;

public class ArraySubtypes {
    static String tests(Object o) {
        return "" + (o instanceof Number[] ? 1 : 0) + (o instanceof Comparable<?>[] ? 1 : 0) + (o instanceof Serializable[] ? 1 : 0)
                + (o instanceof Cloneable[] ? 1 : 0) + (o instanceof Object[][] ? 1 : 0) + (o instanceof Number[][] ? 1 : 0)
                + (o instanceof Collection<?>[] ? 1 : 0) + (o instanceof AbstractList<?>[] ? 1 : 0) + (o instanceof Serializable[][] ? 1 : 0);
    }

    static int stores(Object[] array, Object value) {
        try {
            array[0] = value;
            return 1;
        } catch (ArrayStoreException e) {
            return 0;
        }
    }

    public static void main(String[] args) {
        Object[] objects = {null, "", 1, new ArrayList<>(), new TreeMap<>(), new int[1], new int[1][1], new int[1][1][1], new Object[1],
            new Object[1][1], new Number[1], new Integer[1], new Integer[1][1], new Comparable<?>[1], new Comparable<?>[1][1],
            new Serializable[1], new Cloneable[1], new List<?>[1], new Collection<?>[1], new ArrayList<?>[1], new RandomAccess[1]};
        Set<String> seen = new LinkedHashSet<>();
        for (int round = 0; round < 300; round++) {
            for (Object o : objects) {
                StringBuilder line = new StringBuilder(o == null ? "null" : o.getClass().getSimpleName()).append(' ').append(tests(o)).append(' ');
                if (o instanceof Object[] array) for (Object value : objects) line.append(stores(array, value));
                seen.add(line.toString());
            }
        }
        seen.forEach(System.out::println);
    }
}
