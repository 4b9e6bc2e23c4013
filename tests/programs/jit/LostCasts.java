// Where one reference is reused for another, a load through it must still stay behind the test of its class.
// flags: -XX:CompileCommand=quiet -XX:CompileCommand=exclude,LostCasts.main
// expect-jit: compile LostCasts.chosenTwice
// expect-jit: compile LostCasts.stored
// expect-jit: compile LostCasts.returned
// expect-jit: compile LostCasts.caught
public class LostCasts {
    interface Part { Link self(); }
    static class Link implements Part {
        Link next = this;
        int number = 5;
        public Link self() { return this; }
    }
    static class Odd extends Link {}
    static class Odder extends Odd { public Link self() { return this; } }
    static class Bits implements Part {
        int all = -8, more = -8;
        public Link self() { return null; }
    }
    static class Linked extends Error { Link link = new Link(); }
    static class Doubly extends Linked {}
    static class Unlinked extends Error { int all = -8; }
    static Object chosen;

    // The second choice is between the same objects as the first, but one of them has passed a cast.
    static long chosenTwice(int[] a, Object any, Link spare, boolean flag) {
        chosen = flag ? any : spare;
        long s = 0;
        for (int x : a) if (any instanceof Link link) s += (flag ? link : spare).next.number;
        return s;
    }

    // Only the store's check says that the value is a link, and the verifier knows more of the array than the cast says.
    static long stored(int[] a, Link[] links, Link[] others, Object value, boolean fits) {
        for (int x : a) if (x > 6) links = others;
        Object any = links;
        Object[] things = (Object[]) any;
        long s = value.getClass() == Bits.class ? 1 : 0;
        for (int x : a) if (fits) { things[0] = value; s += links[0].next.number; }
        return s;
    }

    // Each receiver gives itself, so the paths meet with the very object that none of the tests vouches for alone.
    static long returned(int[] a, Part part, boolean fits) {
        long s = part.getClass() == Bits.class ? 1 : 0;
        for (int x : a) if (fits) s += part.self().next.number;
        return s;
    }

    // Only the search for a handler says what the exception is.
    static long caught(int[] a, Error error, boolean fits) {
        long s = error.getClass() == Unlinked.class ? 1 : 0;
        for (int x : a) {
            if (!fits) continue;
            Linked linked;
            try {
                throw error;
            } catch (Doubly doubly) {
                linked = doubly;
            } catch (Linked singly) {
                linked = singly;
            }
            s += linked.link.number;
        }
        return s;
    }

    public static void main(String[] args) {
        int[] a = new int[32];
        for (int i = 0; i < a.length; i++) a[i] = i & 7;
        Object[] values = {new Odder(), new Bits()};
        Link[][] links = {new Link[1], new Odd[1]};
        Part[] parts = {new Bits(), new Odd(), new Odder()};
        Error[] errors = {new Unlinked(), new Linked(), new Doubly()};
        long[] sums = new long[4];
        for (int i = 0; i < 3000; i++) {
            sums[0] += chosenTwice(a, values[i & 1], links[0][0] = new Link(), (i & 2) == 0);
            sums[1] += stored(a, links[0], links[i >> 1 & 1], values[i & 1], (i & 1) == 0);
            sums[2] += returned(a, parts[i % 3], i % 3 != 0);
            sums[3] += caught(a, errors[i % 3], i % 3 != 0);
        }
        System.out.println(java.util.Arrays.toString(sums));
    }
}
