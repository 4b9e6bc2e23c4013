// A privileged action does not pin its virtual thread, and keeps its context while it is parked.
// release: 21
// flags: -Djdk.virtualThreadScheduler.parallelism=1 -Djdk.virtualThreadScheduler.maxPoolSize=1
import java.security.AccessController;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import javax.security.auth.Subject;

@SuppressWarnings("removal")
public class Privileges {
    public static void main(String[] args) throws Exception {
        CyclicBarrier all = new CyclicBarrier(4);
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Future<String>> futures = new ArrayList<>();
            for (int i = 0; i < all.getParties(); i++) {
                Subject subject = new Subject();
                int number = i;
                futures.add(executor.submit(() -> Subject.callAs(subject, () -> {
                    String inner = AccessController.doPrivileged((PrivilegedExceptionAction<String>) () -> {
                        all.await();
                        System.gc();
                        return number + " " + (Subject.current() == subject);
                    });
                    all.await();
                    return inner + " " + (Subject.current() == subject);
                })));
            }
            for (Future<String> future : futures) System.out.println(future.get());
        }
    }
}
