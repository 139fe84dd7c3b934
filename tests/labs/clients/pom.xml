<!-- Maven fetches a parent before it needs any plugin. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <parent><groupId>example</groupId><artifactId>parent</artifactId><version>1</version><relativePath/></parent>
  <artifactId>child</artifactId>
  <name>${word}</name>
</project>
