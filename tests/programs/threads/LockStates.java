// Locks keep their owner, depth and identity hash while collections inflate, move and deflate them.
import java.util.*;

public class LockStates {
    static final class Account { long balance; }
    static volatile Object garbage;

    static int nest(List<Object> locks, int depth) throws InterruptedException {
        if (depth == 200) {
            locks.get(3).wait(1);
            System.gc();
            return (int) locks.stream().filter(Thread::holdsLock).count();
        }
        synchronized (locks.get(depth % locks.size())) { return nest(locks, depth + 1); }
    }

    public static void main(String[] args) throws Exception {
        List<Object> locks = new ArrayList<>();
        for (int i = 0; i < 70; i++) locks.add(new Object());
        int hash = locks.hashCode();
        System.out.println("held " + nest(locks, 0) + ", then " + locks.stream().filter(Thread::holdsLock).count() + ", same hash " + (hash == locks.hashCode()));

        Account[] accounts = {new Account(), new Account(), new Account()};
        int[][] hashes = new int[6][3];
        List<Thread> threads = new ArrayList<>();
        for (int[] seen : hashes) {
            threads.add(new Thread(() -> {
                for (int i = 0; i < 20_000; i++) {
                    synchronized (accounts[i % 3]) {
                        long balance = accounts[i % 3].balance;
                        garbage = new byte[200];
                        if (i % 1_000 == 0) Thread.yield();
                        if (i > 5_000) seen[i % 3] = accounts[i % 3].hashCode();
                        accounts[i % 3].balance = balance + 1;
                    }
                }
            }));
        }
        threads.forEach(Thread::start);
        for (int i = 0; i < 5; i++) System.gc();
        for (Thread thread : threads) thread.join();
        for (Account account : accounts) System.out.println("balance " + account.balance);
        System.out.println("hashes agree " + Arrays.stream(hashes).allMatch(seen -> Arrays.equals(seen, hashes[0])));

        int[] turn = {0};
        threads.clear();
        for (int i = 0; i < 4; i++) {
            int mine = i;
            threads.add(new Thread(() -> {
                for (int round = 0; round < 500; round++) {
                    synchronized (turn) {
                        while (turn[0] % 4 != mine) {
                            try { turn.wait(mine == 0 ? 1 : 0); } catch (InterruptedException ignored) { }
                        }
                        garbage = new byte[20_000];
                        turn[0]++;
                        threads.get((mine + 2) % 4).interrupt();
                        turn.notifyAll();
                    }
                }
            }));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) thread.join();
        System.out.println("turns " + turn[0]);
    }
}
