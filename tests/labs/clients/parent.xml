<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>parent</artifactId><version>1</version>
  <packaging>pom</packaging>
  <properties><word>it arrived</word></properties>
</project>
