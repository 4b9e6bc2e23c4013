<project name="shop" default="test">
  <path id="all" path="out:src/main/resources:/usr/share/java/junit4.jar:/usr/share/java/hamcrest.jar"/>
  <target name="test">
    <mkdir dir="out"/>
    <javac srcdir="src/main/java:src/test/java" destdir="out" classpathref="all" includeantruntime="false"/>
    <junit fork="true" haltonfailure="true" printsummary="true" showoutput="true">
      <classpath refid="all"/>
      <jvmarg value="-Xmx99m"/>
      <test name="shop.BasketTest"/>
    </junit>
  </target>
</project>
