package library;

import java.util.Arrays;

/** Prints what an action gives or throws, without the addresses and hash codes that differ between runs. */
public final class Show {
    public interface Action { Object run() throws Throwable; }

    public static void show(String label, Action action) {
        String outcome;
        try {
            Object result = action.run();
            outcome = result instanceof Object[] array ? Arrays.deepToString(array) : String.valueOf(result);
        } catch (Throwable thrown) {
            outcome = thrown.toString();
            for (Throwable cause = thrown.getCause(); cause != null; cause = cause.getCause()) outcome += " <- " + cause;
        }
        System.out.println(label + ": " + outcome.replaceAll("(@|0x)(0x)?[0-9a-f]{4,}|(?<=Lambda)\\$\\d+", ""));
    }

    /** For errors whose wording is each JVM's own. */
    public static void showKind(String label, Action action) {
        show(label, () -> {
            try {
                return action.run();
            } catch (LinkageError error) {
                return error.getClass().getName();
            }
        });
    }
}
