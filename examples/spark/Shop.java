import static org.apache.spark.sql.functions.*;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.classification.LogisticRegression;
import org.apache.spark.ml.classification.RandomForestClassifier;
import org.apache.spark.ml.clustering.KMeans;
import org.apache.spark.ml.feature.VectorAssembler;
import org.apache.spark.ml.recommendation.ALS;
import org.apache.spark.scheduler.*;
import org.apache.spark.sql.*;
import org.apache.spark.sql.expressions.Window;

/**
 * Joins, window functions and four MLlib models over a shop's orders. Usage: Shop ORDERS [kill]
 *
 * <p>The results go to standard output, and are the same in every run. What differs goes to standard error.
 */
public class Shop {
    static final int PARTITIONS = 8;

    record Executor(String id, long pid, String vm, long peakMebibytes) implements java.io.Serializable {}

    public static void main(String[] arguments) throws Exception {
        long count = Long.parseLong(arguments[0]);
        SparkSession spark =
                SparkSession.builder().appName("Shop").config("spark.sql.shuffle.partitions", PARTITIONS).getOrCreate();
        Dataset<Row> orders = spark.range(0, count, 1, PARTITIONS).select(
                col("id"),
                draw("customer", count / 20).as("customer"),
                draw("product", 2000).as("product"),
                draw("day", 365).as("day"),
                draw("quantity", 9).plus(1).as("quantity"));
        Dataset<Row> customers = spark.range(0, count / 20, 1, PARTITIONS)
                .select(col("id").as("customer"), concat(lit("region-"), draw("region", 6)).as("region"));
        Dataset<Row> products = spark.range(0, 2000, 1, 1)
                .select(col("id").as("product"), draw("kind", 12).as("kind"), draw("price", 5000).plus(100).as("price"));
        Dataset<Row> sales = orders.join(customers.hint("merge"), "customer").join(products, "product")
                .withColumn("cents", col("price").multiply(col("quantity")));

        joins(sales);
        windows(sales);
        Dataset<Row> examples = examples(orders).cache();
        System.out.println("examples " + examples.count());
        if (arguments.length > 1) killOneExecutorSoon(spark);
        models(examples);
        recommendations(orders);

        for (Executor it : executors(spark)) {
            System.err.printf("executor %s: %s, %d MiB%n", it.id(), it.vm(), it.peakMebibytes());
        }
        System.err.printf("driver: %s, %d MiB%n", describeThisProcess().vm(), describeThisProcess().peakMebibytes());
        spark.stop();
    }

    /** A number below the bound that looks random, and depends only on the row's id and the name. */
    static Column draw(String name, long bound) {
        return pmod(xxhash64(col("id"), lit(name)), lit(bound));
    }

    static void print(String title, Dataset<Row> rows) {
        rows.collectAsList().forEach(row -> System.out.println(title + " " + row.mkString(" ")));
    }

    static void joins(Dataset<Row> sales) {
        print("sales", sales.groupBy("region").agg(sum("cents"), countDistinct("customer"), max("cents")).orderBy("region"));
    }

    static void windows(Dataset<Row> sales) {
        var history = Window.partitionBy("customer").orderBy("day", "id");
        Dataset<Row> habits = sales
                .withColumn("pause", col("day").minus(lag("day", 1).over(history)))
                .withColumn("recent", sum("cents").over(history.rowsBetween(-4, 0)))
                .withColumn("place", rank().over(Window.partitionBy("customer").orderBy(desc("cents"))));
        print("habits", habits.where("place <= 3").groupBy("kind").agg(sum("pause"), max("recent")).orderBy("kind"));
    }

    /** Twenty measures of every eighth order, and a label that follows from them, with some noise. */
    static Dataset<Row> examples(Dataset<Row> orders) {
        Dataset<Row> rows = orders.where("id % 8 = 0");
        String[] names = new String[20];
        Column score = draw("noise", 1000).divide(1000).minus(0.5);
        for (int i = 0; i < names.length; i++) {
            names[i] = "measure" + i;
            rows = rows.withColumn(names[i], draw(names[i], 1000).divide(1000).minus(0.5));
            score = score.plus(col(names[i]).multiply(i % 5 - 2));
        }
        rows = rows.withColumn("label", score.gt(0).cast("double"));
        return new VectorAssembler().setInputCols(names).setOutputCol("features").transform(rows).select("features", "label");
    }

    /** Partial sums arrive in any order, so only the first digits of a figure are repeatable. */
    static void models(Dataset<Row> examples) {
        Column accuracy = round(avg(col("prediction").equalTo(col("label")).cast("double")), 4);
        var regression = new LogisticRegression().setMaxIter(30).setRegParam(0.001).fit(examples);
        for (int i = 0; i < 5; i++) System.out.printf(Locale.ROOT, "weight %.4f%n", regression.coefficients().apply(i));
        print("regression", regression.transform(examples).agg(accuracy));
        var clusters = new KMeans().setK(16).setMaxIter(15).setSeed(1).fit(examples);
        System.out.printf(Locale.ROOT, "clusters %.6g%n", clusters.summary().trainingCost());
        var forest = new RandomForestClassifier().setNumTrees(12).setMaxDepth(7).setSeed(1).fit(examples);
        print("forest", forest.transform(examples).agg(accuracy));
    }

    static void recommendations(Dataset<Row> orders) {
        Dataset<Row> ratings = orders.where("customer % 4 = 0")
                .select(col("customer").cast("int").as("user"), col("product").cast("int").as("item"), col("quantity").as("rating"));
        var factors = new ALS().setRank(12).setMaxIter(5).setNumBlocks(4).setSeed(1).fit(ratings);
        print("factors", factors.transform(ratings).agg(round(avg(abs(col("prediction").minus(col("rating")))), 3)));
    }

    /** As the next task starts, an executor on this machine gets SIGKILL, and its cached rows are lost. */
    static void killOneExecutorSoon(SparkSession spark) {
        Collection<Executor> executors = executors(spark);
        AtomicBoolean done = new AtomicBoolean();
        spark.sparkContext().addSparkListener(new SparkListener() {
            @Override
            public void onTaskStart(SparkListenerTaskStart task) {
                for (Executor it : executors) {
                    if (it.id().equals(task.taskInfo().executorId()) && !done.getAndSet(true)) {
                        ProcessHandle.of(it.pid()).ifPresent(ProcessHandle::destroyForcibly);
                    }
                }
            }

            @Override
            public void onExecutorRemoved(SparkListenerExecutorRemoved event) {
                System.err.println("executor " + event.executorId() + " was lost: " + event.reason());
            }
        });
    }

    /** The tasks are slow enough for every executor to get one. */
    static Collection<Executor> executors(SparkSession spark) {
        var tasks = JavaSparkContext.fromSparkContext(spark.sparkContext()).parallelize(Collections.nCopies(8, 0), 8);
        var byId = new TreeMap<String, Executor>();
        tasks.map(task -> {
            Thread.sleep(100);
            return describeThisProcess();
        }).collect().forEach(it -> byId.put(it.id(), it));
        return byId.values();
    }

    static Executor describeThisProcess() throws java.io.IOException {
        String peak = Files.readString(Path.of("/proc/self/status")).split("VmHWM:")[1].split("kB")[0].strip();
        String vm = System.getProperty("java.vm.name");
        return new Executor(SparkEnv.get().executorId(), ProcessHandle.current().pid(), vm, Long.parseLong(peak) / 1024);
    }
}
