// Counts the ways to place n queens on an n-by-n board so that none attacks another.
//
//     bromo examples/Queens.java [LARGEST_BOARD]
//
// Add -Xint before the file's name to time the interpreter alone, or -Xlog:jit to watch the compiler.
public class Queens {
    /** Each mask has a bit for every square of the current row that an earlier queen attacks in that direction. */
    static long solutions(int board, int columns, int leftward, int rightward) {
        if (columns == board) return 1;
        long count = 0;
        for (int free = board & ~(columns | leftward | rightward); free != 0; free &= free - 1) {
            int queen = Integer.lowestOneBit(free);
            count += solutions(board, columns | queen, (leftward | queen) << 1, (rightward | queen) >> 1);
        }
        return count;
    }

    public static void main(String[] args) {
        int largest = args.length > 0 ? Integer.parseInt(args[0]) : 14;
        long start = System.nanoTime();
        for (int n = 4; n <= largest; n++) System.out.printf("%2d queens: %,d solutions%n", n, solutions((1 << n) - 1, 0, 0, 0));
        System.err.printf("%d ms on %s%n", (System.nanoTime() - start) / 1_000_000, System.getProperty("java.vm.name"));
    }
}
