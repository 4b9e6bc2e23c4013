// What a debugger does, mostly to code that is hot by then.
// javac: -g
import com.sun.jdi.*;
import com.sun.jdi.event.*;
import com.sun.jdi.request.*;
import java.util.*;
import library.*;

public class Session {
    static class Subject {
        static final int ROUNDS = 100_000;
        static final Object LOCK = new Object();
        static volatile boolean isSpinning;
        static long total;
        int balance = 10;

        static class Point {
            int x, y;

            Point(int x, int y) { this.x = x; this.y = y; }
        }

        static void ready() {}

        static int distance(int seed) {
            int twice = seed * 2;
            twice += 1;
            return twice;
        }

        static int withRemovedObject(int round) {
            Point point = new Point(round, 7);
            long unused = round * 3L;
            double half = round / 2.0;
            synchronized (point) {
                pause(round);
            }
            return point.x + point.y + distance(round) + (int) half;
        }

        /** Its branch is first taken in the last round. */
        static void pause(int round) {
            if (String.valueOf(round).equals("" + ROUNDS)) ready();
        }

        synchronized int deposit(int amount) {
            synchronized (LOCK) {
                balance += amount;
            }
            return balance;
        }

        static int parse(int[] numbers, int index) {
            try {
                return numbers[index];
            } catch (ArrayIndexOutOfBoundsException e) {
                return -1;
            }
        }

        static void spin() {
            long count = 0;
            int limit = -1;
            while (limit < 0) {
                if (++count == 1_000_000) isSpinning = true;
            }
            System.out.println("stopped by " + limit);
        }

        static void doze() {
            try {
                Thread.sleep(Long.MAX_VALUE);
            } catch (InterruptedException | IllegalStateException e) {
                System.out.println("woken by " + e);
            }
        }

        static void contend() {
            synchronized (LOCK) {
                total++;
            }
        }

        static void ready(Thread other, Object gift) {}

        public static void main(String[] args) throws Exception {
            for (int round = 0; round <= ROUNDS; round++) total += withRemovedObject(round);
            System.out.println("total " + total);

            Subject account = new Subject();
            for (int round = 0; round < ROUNDS; round++) account.deposit(0);
            ready();
            System.out.println(account.deposit(5) + " " + account.deposit(6) + " " + Thread.holdsLock(LOCK) + " " + Thread.holdsLock(account));

            for (int round = 0; round < ROUNDS; round++) total += parse(new int[3], round & 3);
            ready();
            total += new String("copy").length() + (LOCK.hashCode() & 0);
            System.out.println(parse(new int[3], 3) + parse(new int[3], 1));

            Thread spinner = new Thread(Subject::spin), dozer = new Thread(Subject::doze), rival = new Thread(Subject::contend);
            spinner.start();
            while (!isSpinning) Thread.sleep(1);
            ready(spinner, null);
            spinner.join();

            dozer.start();
            while (dozer.getState() != Thread.State.TIMED_WAITING) Thread.sleep(1);
            ready(dozer, new IllegalStateException("the debugger"));
            dozer.join();

            synchronized (LOCK) {
                rival.start();
                while (rival.getState() != Thread.State.BLOCKED) Thread.sleep(1);
                ready(rival, LOCK);
                LOCK.wait(3);
            }
            rival.join();
        }
    }

    static Debuggee it;

    static ThreadReference awaitOther() throws Exception {
        it.await(it.requests.createBreakpointRequest(it.main.methodsByName("ready").get(1).location()));
        return (ThreadReference) it.get(0, "other");
    }

    static void compiledFrames() throws Exception {
        it.runTo("ready", 0);
        it.show("caller", 2);
        ObjectReference point = (ObjectReference) it.get(2, "point");
        point.setValue(point.referenceType().fieldByName("y"), it.vm.mirrorOf(1_000_000));
        System.out.println("same point " + point.equals(it.get(2, "point")));
        it.set(2, "half", it.vm.mirrorOf(0.5));
        it.runTo("distance", 1);
        it.set(0, "seed", it.vm.mirrorOf(4));
        it.thread.popFrames(it.thread.frame(0));
        it.show("popped", 0);
        it.step(StepRequest.STEP_INTO);
        it.step(StepRequest.STEP_OVER);
        it.step(StepRequest.STEP_OUT);
    }

    static void fieldsAndReturns() throws Exception {
        it.runTo("ready", 0);
        var change = (ModificationWatchpointEvent) it.await(it.requests.createModificationWatchpointRequest(it.main.fieldByName("balance")));
        System.out.println("watch " + change.valueCurrent() + " -> " + change.valueToBe() + ", instances " + it.main.instances(0).size());
        for (MonitorInfo held : it.thread.ownedMonitorsAndFrames()) System.out.println("holds " + Debuggee.text(held.monitor()) + " at " + held.stackDepth());
        it.thread.forceEarlyReturn(it.vm.mirrorOf(-3));
        for (int call = 0; call < 2; call++) {
            MethodExitRequest exit = it.requests.createMethodExitRequest();
            exit.addClassFilter(it.main);
            System.out.println("returns " + ((MethodExitEvent) it.await(exit)).returnValue());
        }
    }

    static void exceptions() throws Exception {
        it.runTo("ready", 0);
        System.out.println("loaded " + it.vm.classesByName("java.lang.NullPointerException"));
        Method copying = it.vm.classesByName("java.lang.String").get(0).methodsByName("<init>", "(Ljava/lang/String;)V").get(0);
        BreakpointRequest unfinished = it.requests.createBreakpointRequest(copying.location());
        unfinished.addThreadFilter(it.thread);
        it.await(unfinished);
        System.out.println("unfinished " + it.thread.frame(0).thisObject());
        MethodExitRequest ofReceiver = it.requests.createMethodExitRequest();
        ofReceiver.addThreadFilter(it.thread);
        ofReceiver.addInstanceFilter((ObjectReference) it.main.getValue(it.main.fieldByName("LOCK")));
        System.out.println("left " + ((MethodExitEvent) it.await(ofReceiver)).method());
        System.out.println("class loaders' own modules " + it.vm.allModules().stream().filter(module -> module.name() == null).count());
        ExceptionRequest failure = it.requests.createExceptionRequest(null, true, true);
        failure.addClassFilter(it.main);
        var thrown = (ExceptionEvent) it.await(failure);
        System.out.println(Debuggee.text(thrown.exception()) + " at " + Debuggee.place(thrown.location()) + " to " + Debuggee.place(thrown.catchLocation()));
        it.step(StepRequest.STEP_OVER);
        MethodEntryRequest entry = it.requests.createMethodEntryRequest();
        entry.addClassFilter(it.main);
        it.await(entry);
        it.show("entry", 0);
        System.out.println("evaluated " + ((ClassType) it.main).invokeMethod(it.thread, it.method("distance"), List.of(it.vm.mirrorOf(20)), 0));
    }

    static void otherThreads() throws Exception {
        it.thread = awaitOther();
        it.set(0, "limit", it.vm.mirrorOf(9));

        ThreadReference dozer = awaitOther();
        System.out.println("sleeps " + (dozer.status() == ThreadReference.THREAD_STATUS_SLEEPING));
        try {
            dozer.stop((ObjectReference) it.get(0, "gift"));
        } catch (UnsupportedOperationException e) {
            dozer.interrupt();
        }

        ThreadReference rival = awaitOther();
        ObjectReference lock = (ObjectReference) it.get(0, "gift");
        System.out.println("contends " + lock.equals(rival.currentContendedMonitor()) + ", owner " + lock.owningThread().name() + " " + lock.entryCount());
        MonitorWaitRequest wait = it.requests.createMonitorWaitRequest();
        wait.addThreadFilter(it.thread);
        System.out.println("waits " + ((MonitorWaitEvent) it.await(wait)).timeout());
    }

    public static void main(String[] args) throws Exception {
        it = new Debuggee(Subject.class);
        compiledFrames();
        fieldsAndReturns();
        exceptions();
        otherThreads();
        // The main thread ends, and the one that shuts down runs its own constructor first.
        MethodEntryRequest last = it.requests.createMethodEntryRequest();
        last.addClassFilter("java.lang.Shutdown");
        it.await(last);
        System.out.println("shuts down in " + it.thread.name());
        it.finish();
    }
}
