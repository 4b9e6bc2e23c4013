// flags: -Xmx48m -Xmn1m -XX:MaxTenuringThreshold=2
// A random graph is rewired, copied and interned across the generations, and checked against a model of plain ints.
import java.lang.ref.*;
import java.util.*;

public class Generations {
    static final class Node {
        final int id;
        final int hash = System.identityHashCode(this);
        final byte[] padding;
        final String name;
        final WeakReference<Node> self = new WeakReference<>(this);
        Node link;
        int linkId = -1;

        Node(int id, int size) {
            this.id = id;
            padding = new byte[size];
            Arrays.fill(padding, (byte) id);
            name = id % 64 == 0 ? ("node" + id).intern() : null;
        }

        boolean isIntact() {
            return hash == System.identityHashCode(this) && self.get() == this && (link == null ? -1 : link.id) == linkId
                    && (padding.length == 0 || padding[0] == (byte) id && padding[padding.length - 1] == (byte) id)
                    && (name == null || name == ("node" + id).intern());
        }
    }

    public static void main(String[] args) {
        Random random = new Random(7);
        int size = 20_000, broken = 0;
        Node[] table = new Node[size];
        int[] model = new int[size];
        Arrays.setAll(table, i -> new Node(0, 0));
        for (int id = 1; id <= 150_000; id++) {
            int place = random.nextInt(size), other = random.nextInt(size);
            Node node = new Node(id, id % 10_000 == 0 ? 600_000 : random.nextInt(300));
            table[place] = node;
            model[place] = id;
            table[other].link = node;
            table[other].linkId = id;
            if (id % 100 == 0) {
                int from = id % 200 == 0 ? other : Math.max(0, place - 3), count = random.nextInt(Math.min(300, size - Math.max(from, place)));
                System.arraycopy(table, from, table, place, count);
                System.arraycopy(model, from, model, place, count);
            }
            if (id % 15_000 == 0) {
                table = table.clone();
                if (id % 45_000 == 0) System.gc();
                for (int i = 0; i < size; i++) if (table[i].id != model[i] || !table[i].isIntact()) broken++;
            }
        }
        System.out.println("broken " + broken + ", model " + Arrays.hashCode(model));
    }
}
