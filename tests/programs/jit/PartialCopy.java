// A copy that fails halfway has changed its target, so what was read before it must not be read again.
// expect-jit: deopt PartialCopy.replace
public class PartialCopy {
    static Object replace(Object[] source, Object[] target) {
        Object first = target[0];
        try {
            System.arraycopy(source, 0, target, 0, 2);
        } catch (ArrayStoreException e) {
            return first + " became " + target[0];
        }
        return first;
    }

    public static void main(String[] args) {
        for (int i = 0; i < 50_000; i++) replace(new Object[] {"new", "b"}, new String[] {"old", "b"});
        System.out.println(replace(new Object[] {"new", 1}, new String[] {"old", "b"}));
    }
}
