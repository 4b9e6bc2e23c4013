// Each elementary function against exact arithmetic, at its special values, and over runs of neighbouring arguments.
import java.math.*;
import java.util.*;
import java.util.function.*;

public class MathFunctions {
    static final MathContext DIGITS = new MathContext(36), MANY = new MathContext(360);
    static final BigDecimal ONE = BigDecimal.ONE, TWO = BigDecimal.valueOf(2), TINY = ONE.movePointLeft(38);
    static final BigDecimal HALF_PI = inverseTangent(5).multiply(BigDecimal.valueOf(8)).subtract(inverseTangent(239).multiply(TWO));
    static final BigDecimal LOG_TWO = logNearOne(TWO), LOG_TEN = log(10);
    static final Random RANDOM = new Random(13);

    /** Of 1 / n. */
    static BigDecimal inverseTangent(int n) {
        BigDecimal sum = BigDecimal.ZERO, power = ONE.divide(BigDecimal.valueOf(n), MANY);
        for (int k = 1; k < 520; k += 2, power = power.divide(BigDecimal.valueOf(-n * n), MANY)) sum = sum.add(power.divide(BigDecimal.valueOf(k), MANY), MANY);
        return sum;
    }

    static BigDecimal logNearOne(BigDecimal x) {
        BigDecimal power = x.subtract(ONE).divide(x.add(ONE), DIGITS), square = power.pow(2, DIGITS), sum = BigDecimal.ZERO;
        for (int k = 1; k < 76; k += 2, power = power.multiply(square, DIGITS)) sum = sum.add(power.divide(BigDecimal.valueOf(k), DIGITS), DIGITS);
        return sum.multiply(TWO);
    }

    static BigDecimal log(double x) {
        int twos = Math.getExponent(x * 0x1p60 < 1 ? x * 0x1.6p60 : x * 1.375) - (x * 0x1p60 < 1 ? 60 : 0);
        return logNearOne(new BigDecimal(Math.scalb(x, -twos))).add(LOG_TWO.multiply(BigDecimal.valueOf(twos)));
    }

    /** The sum of the powers of x over their factorials, from the first on in steps of one, or in steps of two with alternating signs. */
    static BigDecimal series(BigDecimal x, int first, int step) {
        BigDecimal term = first == 0 ? ONE : x, sum = term, factor = step == 1 ? x : x.pow(2, DIGITS).negate();
        for (int k = first + step; term.abs().compareTo(TINY) > 0; k += step) {
            term = term.multiply(factor, DIGITS).divide(BigDecimal.valueOf(step == 1 ? k : k * (k - 1)), DIGITS);
            sum = sum.add(term, DIGITS);
        }
        return sum;
    }

    static BigDecimal exp(BigDecimal x) {
        BigDecimal twos = x.divide(LOG_TWO, 0, RoundingMode.HALF_EVEN);
        return series(x.subtract(twos.multiply(LOG_TWO), DIGITS), 0, 1).multiply(TWO.pow(twos.intValue(), DIGITS));
    }

    /** Of x and so many right angles. */
    static BigDecimal sin(double x, int turns) {
        BigDecimal whole = new BigDecimal(x).divide(HALF_PI, 0, RoundingMode.HALF_EVEN), rest = new BigDecimal(x).subtract(whole.multiply(HALF_PI), DIGITS);
        int quadrant = whole.toBigInteger().intValue() + turns & 3;
        BigDecimal size = series(rest, 1 - quadrant % 2, 2);
        return quadrant < 2 ? size : size.negate();
    }

    static void bound(String name, DoubleUnaryOperator function, DoubleFunction<BigDecimal> exact, DoubleSupplier argument, double... hard) {
        int off = 0;
        for (int i = -hard.length; i < 60; i++) {
            double x = i < 0 ? hard[~i] : argument.getAsDouble(), y = function.applyAsDouble(x);
            if (exact.apply(x).subtract(new BigDecimal(y)).abs().compareTo(new BigDecimal(Math.ulp(y))) >= 0) off++;
        }
        System.out.println(name + " is an ulp off " + off + " times");
    }

    /** Also hot enough to be compiled, after which the first results must come again. */
    static void monotonic(String name, DoubleUnaryOperator function, double low, double high) {
        long[] sums = new long[2];
        int falls = 0;
        for (int pass = 0; pass < 2; pass++) {
            Random starts = new Random(pass / 2);
            for (int run = 0; run < 200; run++) {
                double x = low + (high - low) * starts.nextDouble(), before = Double.NEGATIVE_INFINITY;
                for (int i = 0; i < 50; i++, x = Math.nextUp(x)) {
                    double y = function.applyAsDouble(x);
                    if (y < before) falls++;
                    sums[pass] = sums[pass] * 31 + Double.doubleToLongBits(before = y);
                }
            }
        }
        System.out.println(name + " falls " + falls + " times, repeatable " + (sums[0] == sums[1]));
    }

    static double anySize(int smallest, int largest) { return Math.scalb(1 + RANDOM.nextDouble(), RANDOM.nextInt(smallest, largest)); }

    static double square(double x) { return Math.pow(x, 2); }

    static double root(double x) { return Math.pow(x, 0.5); }

    public static void main(String[] args) {
        double[] nearAxes = {0x1.065c829d68730p39, 0x1.065c829d68730p40, 0x1.43e0ae1df09b4p47, 0x1.99caa5236feeap77, 0x1.69eab0985179bp246,
                0x1.6ac5b262ca1ffp849, Math.PI, Math.PI / 2};
        DoubleSupplier angle = () -> (RANDOM.nextBoolean() ? anySize(-8, 8) : -anySize(-30, 1020));
        DoubleSupplier positive = () -> (RANDOM.nextBoolean() ? anySize(-1, 1) : anySize(-1070, 1020));
        bound("sin", Math::sin, x -> sin(x, 0), angle, nearAxes);
        bound("cos", Math::cos, x -> sin(x, 1), angle, nearAxes);
        bound("tan", Math::tan, x -> sin(x, 0).divide(sin(x, 1), DIGITS), angle, nearAxes);
        bound("exp", Math::exp, x -> exp(new BigDecimal(x)), () -> RANDOM.nextDouble(-745, 709), 709.78, -744.4, 0x1p-53);
        bound("log", Math::log, x -> log(x), positive, Math.nextUp(1.0), Math.nextDown(1.0));
        bound("log10", Math::log10, x -> log(x).divide(LOG_TEN, DIGITS), positive, 0.7590810885642305);
        for (double y : new double[] {1.37, -7, 3, -0.5, 30.25}) {
            bound("pow of " + y, x -> Math.pow(x, y), x -> exp(log(x).multiply(new BigDecimal(y))), () -> anySize(-30, 30));
        }
        for (double x : new double[] {2, 10, 1.0001}) {
            bound(x + " to a power", y -> Math.pow(x, y), y -> exp(log(x).multiply(new BigDecimal(y))), () -> RANDOM.nextDouble(-300, 300));
        }

        monotonic("sin", x -> Math.sin(x), -1.57, 1.57);
        monotonic("-cos", x -> -Math.cos(x), 0, 3.14);
        monotonic("tan", x -> Math.tan(x), -1.57, 1.57);
        monotonic("exp", x -> Math.exp(x), -1, 1);
        monotonic("log", x -> Math.log(x), 0.1, 100);
        monotonic("log10", x -> Math.log10(x), 0.1, 100);
        monotonic("pow by base", x -> Math.pow(x, 0.3), 0.1, 100);
        monotonic("pow by exponent", x -> Math.pow(1.7, x), -1, 1);

        double signalling = Double.longBitsToDouble(0x7ff0000000000001L), infinity = Double.POSITIVE_INFINITY;
        for (double x : new double[] {Double.NaN, signalling, infinity, -infinity, 0.0, -0.0}) {
            System.out.println(Arrays.toString(new double[] {Math.sin(x), Math.cos(x), Math.tan(x), Math.exp(x), Math.log(x), Math.log10(x)}));
        }
        System.out.println(Arrays.toString(new double[] {Math.log(1), Math.log(-1), Math.log10(-1), Math.exp(710), Math.exp(-746)}));
        double[] special = {Double.NaN, signalling, infinity, -infinity, 0.0, -0.0, 1, -1, 2, -2, 0.5, -0.5, 3, -3, 4, 0x1p63, -0x1p70};
        for (double x : special) {
            System.out.println(x + " " + Arrays.stream(special).mapToObj(y -> (float) Math.pow(x, y)).toList() + " " + square(x) + " " + root(x));
        }
        int inexact = 0;
        for (long power = 1, n = 0; n < 19; n++, power *= 10) if (Math.log10(power) != n || Math.pow(10, n) != power) inexact++;
        for (long base = -40; base <= 40; base++) for (long power = 1, n = 0; n < 10; n++, power *= base) if (Math.pow(base, n) != power) inexact++;
        for (int i = 1; i < 30_000; i++) if (square(i / 7.0) != i / 7.0 * (i / 7.0) || root(i / 7.0) != Math.sqrt(i / 7.0)) inexact++;
        System.out.println("inexact " + inexact);
    }
}
