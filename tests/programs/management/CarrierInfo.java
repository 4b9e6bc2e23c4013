// A carrier is reported as waiting for its virtual thread, whose frames and locks are not the carrier's.
// release: 21
import java.lang.management.*;

public class CarrierInfo {
    static volatile boolean isIn, mayLeave;

    static synchronized void spin() {
        isIn = true;
        while (!mayLeave) Thread.onSpinWait();
    }

    public static void main(String[] args) throws Exception {
        Thread virtual = Thread.ofVirtual().name("passenger").start(CarrierInfo::spin);
        while (!isIn) Thread.sleep(1);
        for (ThreadInfo info : ManagementFactory.getThreadMXBean().dumpAllThreads(true, false)) {
            if (info.getLockOwnerId() == virtual.threadId()) {
                System.out.println(info.getThreadState() + " " + info.getLockOwnerName() + " " + info.getLockInfo().getClassName());
                System.out.println(java.util.Arrays.toString(info.getStackTrace()).contains("CarrierInfo.spin"));
            }
        }
        mayLeave = true;
        virtual.join();
    }
}
