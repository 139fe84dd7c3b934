#pragma once

#include <map>
#include <vector>

#include "verb.h"

namespace sandboxctl::cli {

/// Gives the lines that show an entry to a person.
std::string describe(const AuditEntry& entry);

/// Groups the repeats in an audit log, and adds up its tokens.
class AuditSummary {
 public:
  struct Group {
    AuditEntry first;
    std::size_t count = 0;
  };

  void add(const AuditEntry& entry);

  /// Each group stands where its first entry did.
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }
  /// Gives a line for each model.
  [[nodiscard]] std::vector<std::string> token_lines() const;

 private:
  struct Tokens {
    std::uint64_t replies = 0, input = 0, output = 0;
  };

  std::vector<Group> groups_;
  std::map<std::string, std::size_t> places_;
  std::map<std::string, Tokens> tokens_;
};

/// Gives the subject on one line, with the count if it is over one.
std::string subject_of(const AuditSummary::Group& group);
std::string describe(const AuditSummary::Group& group);

}  // namespace sandboxctl::cli
