// How a NullPointerException's message describes the expression that was null.
import java.util.*;
import java.util.function.*;

public class NullMessages {
    NullMessages next;
    NullMessages[] items = new NullMessages[1];
    int value;
    long wide;
    static int zero;
    static boolean no;

    static int index() { return 0; }
    void take(StringBuilder builder, Object[] objects, String[][] strings, Map.Entry<?, ?> entry, long number) {}
    int own() { return next.value; }
    int afterWide(double padding, NullMessages node) { return node.value; }
    static int assigned(NullMessages node) { node = null; return node.value; }
    static int assignedOnOnePath(NullMessages node) { if (no) node = null; return node.value; }
    static int assignedOnFirstPath(NullMessages node) { if (!no) node = null; else zero = 0; return node.value; }
    static int assignedOnSecondPath(NullMessages node) { if (no) zero = 0; else node = null; return node.value; }
    static int assignedLater(NullMessages node) { for (;; node = node.next) zero = node.value; }
    static int incremented(NullMessages[] nodes, int at) { at++; return nodes[at].value; }
    static int inHandler(NullMessages node) {
        try {
            node = null;
            throw new IllegalStateException();
        } catch (IllegalStateException e) {
            return node.value;
        }
    }
    static int inSwitch(NullMessages node, int key) {
        switch (key) {
            case 1: return 1;
            case 2: node = null; break;
            case 3: return node.value;
        }
        return node.value;
    }
    static int caught() {
        try {
            throw new IllegalStateException();
        } catch (IllegalStateException e) {
            return e.getMessage().length();
        }
    }

    static void message(Runnable action) {
        try {
            action.run();
            System.out.println("no failure");
        } catch (NullPointerException e) {
            System.out.println(e.getMessage());
        }
    }

    public static void main(String[] args) {
        NullMessages node = new NullMessages(), chain = new NullMessages();
        for (NullMessages last = chain; zero < 6; zero++) last = last.next = new NullMessages();
        zero = 0;
        message(() -> node.own());
        message(() -> node.afterWide(0, null));
        message(() -> assigned(node));
        message(() -> assignedOnOnePath(null));
        message(() -> assignedOnFirstPath(null));
        message(() -> assignedOnSecondPath(null));
        message(() -> assignedLater(node));
        message(() -> incremented(node.items, -1));
        message(() -> inHandler(node));
        message(() -> inSwitch(null, 2));
        message(() -> inSwitch(null, 3));
        message(() -> caught());
        message(() -> chain.next.next.next.next.next.next.next.value++);
        message(() -> (new int[1][1][1][1][1][1][])[0][0][0][0][0][0][0]++);
        message(() -> node.items[zero].wide += 1);
        message(() -> node.items[index()].value = 1);
        message(() -> node.items[zero + zero].value = 1);
        message(() -> node.items[(new int[1])[node.value]].value = 1);
        message(() -> node.items[(new byte[1])[0]].value = 1);
        message(() -> (new NullMessages[99999])[100].value = 1);
        message(() -> (new NullMessages[99999])[1000].value = 1);
        message(() -> (new NullMessages[99999])[40000].value = 1);
        message(() -> new NullMessages().next.value = 1);
        message(() -> ((NullMessages) (Object) node.next).value = 1);
        message(() -> ((NullMessages) null).value = 1);
        message(() -> (no ? node : node.next).value = 1);
        message(() -> (!no ? node.next : node).value = 1);
        message(() -> (no ? node.next : node).next.value = 1);
        message(() -> node.next.value = no ? 1 : 2);
        message(() -> (node.next = null).value = 1);
        message(() -> node.next.take(null, null, null, null, 0));
        message(() -> ((Supplier<NullMessages>) () -> null).get().value = 1);
        message(() -> ((int[]) null).clone());
        message(() -> ((StringBuilder) null).append("").length());
        message(() -> ((boolean[]) null)[0] = true);
        message(() -> System.out.println(((char[]) null)[0]));
        message(() -> ((double[]) null)[0] = 1);
        message(() -> ((Object[]) null)[0] = 1);
        message(() -> { Integer boxed = null; zero = boxed; });
        message(() -> Objects.requireNonNull(null));
    }
}
