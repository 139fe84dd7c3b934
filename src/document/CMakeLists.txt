sandboxctl_module(document SOURCES lines.cpp source_file.cpp variables.cpp yaml.cpp yaml_document.cpp
  PUBLIC sandboxctl_base PRIVATE PkgConfig::YAML)
