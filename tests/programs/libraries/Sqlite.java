// SQLite's JDBC driver, whose C code calls back into Java for user functions.
// jars: sqlite-jdbc.jar
import java.sql.*;
import java.util.Arrays;
import org.sqlite.Function;

public class Sqlite {
    public static void main(String[] args) throws SQLException {
        try (Connection database = DriverManager.getConnection("jdbc:sqlite:test.db"); Statement statement = database.createStatement()) {
            Function.create(database, "mirror", new Function() {
                @Override protected void xFunc() throws SQLException { result(new StringBuilder(value_text(0)).reverse().toString()); }
            });
            statement.execute("create table item(id integer primary key, name text, weight real, picture blob)");
            database.setAutoCommit(false);
            try (PreparedStatement insert = database.prepareStatement("insert into item values (?, ?, ?, ?)")) {
                for (int id = 0; id < 300; id++) {
                    byte[] picture = new byte[id * 30 + 1];
                    Arrays.fill(picture, (byte) id);
                    Object[] row = {id, "größe €" + id, id / 4.0, picture};
                    for (int column = 0; column < row.length; column++) insert.setObject(column + 1, row[column]);
                    insert.executeUpdate();
                }
            }
            database.commit();
            for (ResultSet rows = statement.executeQuery("select mirror(name), weight, picture from item where id % 70 = 0"); rows.next(); ) {
                System.out.println(rows.getString(1) + " " + rows.getDouble(2) + " " + Arrays.hashCode(rows.getBytes(3)));
            }
            try { statement.execute("insert into item(id) values (1)"); } catch (SQLException e) { System.out.println(e.getMessage()); }
        }
    }
}
