// A debugger in virtual threads: frames that are parked, and steps that outlast a change of carrier.
// release: 21
// javac: -g
import com.sun.jdi.*;
import com.sun.jdi.request.*;
import java.util.concurrent.locks.LockSupport;
import library.*;

public class VirtualSession {
    static class Subject {
        static final int ROUNDS = 20_000;
        static volatile boolean isReleased;

        static void ready(Thread other) {}

        static int nap(int round) throws InterruptedException {
            int before = round + 1;
            Thread.sleep(2);
            int after = before * 2;
            return after;
        }

        static int hot(int round) {
            int[] pair = {round, 5};
            String word = "word";
            while (round == ROUNDS && !isReleased) LockSupport.park();
            return pair[0] + pair[1] + word.length();
        }

        static void work() {
            long sum = 0;
            for (int round = 0; round <= ROUNDS; round++) sum += hot(round);
            try {
                int napped = nap(3);
                System.out.println(sum + " " + napped);
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        }

        public static void main(String[] args) throws Exception {
            Thread worker = Thread.ofVirtual().name("worker").start(Subject::work);
            while (worker.getState() != Thread.State.WAITING) Thread.sleep(1);
            ready(worker);
            isReleased = true;
            LockSupport.unpark(worker);
            worker.join();
        }
    }

    public static void main(String[] args) throws Exception {
        Debuggee it = new Debuggee(Subject.class);
        it.runTo("ready", 0);
        it.thread = (ThreadReference) it.get(0, "other");
        System.out.println(it.thread.name() + " virtual " + it.thread.isVirtual() + ", status " + it.thread.status() + ", suspended " + it.thread.isSuspended());
        it.show("parked", it.depthOf("hot"));
        it.show("parked", it.depthOf("work"));
        System.out.println(((ArrayReference) it.get(it.depthOf("hot"), "pair")).getValues());
        it.runTo("nap", 1);
        it.step(StepRequest.STEP_OVER);
        it.show("beneath", 1);
        it.set(0, "before", it.vm.mirrorOf(50));
        System.out.println("evaluated " + ((ClassType) it.main).invokeMethod(it.thread, it.method("hot"), java.util.List.of(it.vm.mirrorOf(1)), ClassType.INVOKE_SINGLE_THREADED));
        it.step(StepRequest.STEP_OUT);
        it.step(StepRequest.STEP_OVER);
        it.finish();
    }
}
