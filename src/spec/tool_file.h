#pragma once

#include <sandboxctl/tool.h>

#include "document/yaml_document.h"

namespace sandboxctl::spec {

/// A file's name has a slash or ends in `.yaml` or `.yml`. Any other is that of a built-in definition.
bool names_a_file(std::string_view name_or_file);

/// Reads a key at the top of a file, which holds one list, or a list for each distribution.
PerDistribution read_per_distribution(const document::YamlDocument& document, const std::string& key);

}  // namespace sandboxctl::spec
