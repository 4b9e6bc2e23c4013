// Virtual threads wait in old versions of a method. Those that still wait keep theirs, and the others go.
// release: 21
// premain: unused
// flags: -XX:MaxMetaspaceSize=32m
import java.lang.instrument.*;
import java.util.concurrent.Semaphore;
import java.util.function.ToIntFunction;
import library.*;

public class ParkedFrames {
    static Instrumentation agent;

    public static void premain(String options, Instrumentation given) { agent = given; }

    static Asm edition(int number) {
        Asm asm = new Asm(Asm.PUBLIC, "Waiter", "java/lang/Object", "java/util/function/ToIntFunction").constructor();
        asm.utf("x".repeat(50_000));
        return asm.method(Asm.PUBLIC, "applyAsInt", "(Ljava/lang/Object;)I", "aload_1, checkcast java/util/concurrent/Semaphore, "
                + "invokevirtual java/util/concurrent/Semaphore.acquireUninterruptibly:()V, sipush " + number + ", ireturn");
    }

    @SuppressWarnings("unchecked")
    public static void main(String[] args) throws Exception {
        Class<?> type = new Space(edition(0)).loadClass("Waiter");
        var waiter = (ToIntFunction<Semaphore>) type.getConstructor().newInstance();
        int[] sum = {0};
        Runnable[] late = new Runnable[3];
        for (int round = 0; round < 800; round++) {
            Semaphore gate = new Semaphore(0);
            Thread thread = Thread.startVirtualThread(() -> {
                int result = waiter.applyAsInt(gate);
                sum[0] += result;
            });
            while (thread.getState() != Thread.State.WAITING) Thread.yield();
            agent.redefineClasses(new ClassDefinition(type, edition(round + 1).toBytes()));
            Runnable finish = () -> {
                gate.release();
                while (thread.isAlive()) Thread.yield();
            };
            if (round % 300 == 1) late[round / 300] = finish;
            else finish.run();
        }
        for (Runnable finish : late) {
            finish.run();
            System.out.println(sum[0]);
        }
    }
}
