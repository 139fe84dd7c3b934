#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct sqlite3;

// This is the only code that uses SQLite.
namespace sandboxctl::eval {

struct JobRecord {
  std::string id{}, caller{};
  /// The id is empty if the caller gave none.
  std::string request_id{};
  /// Both are an encoded EvalRequest: `asked` as it arrived, and `pinned` with every task's name and digest.
  std::string asked{}, pinned{};
  std::string folder{};
  /// The state is `pending`, `running`, `completed`, `failed` or `cancelled`.
  std::string state = "pending";
  std::string error{}, created{}, finished{};

  [[nodiscard]] bool has_ended() const { return state != "pending" && state != "running"; }
};

/// Stores a bridge's jobs. A write is on disk when its call returns. Only one thread at a time may use the
/// store.
class JobStore {
 public:
  explicit JobStore(const std::filesystem::path& file);

  void add(const JobRecord& job);
  /// Writes only the job's state, error and finish time.
  void update(const JobRecord& job);

  std::optional<JobRecord> find(const std::string& caller, const std::string& id);
  std::optional<JobRecord> find_request(const std::string& caller, const std::string& request_id);
  /// Gives the oldest job first.
  std::vector<JobRecord> unfinished(const std::string& caller);
  /// Gives the newest job first. If `before` names a job, only older jobs are given.
  std::vector<JobRecord> page(const std::string& caller, const std::string& before, std::size_t size);

 private:
  using Row = std::vector<std::string>;

  std::vector<Row> execute(const std::string& statement, const Row& values = {});
  std::vector<JobRecord> select(const std::string& condition, const Row& values);

  std::filesystem::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
};

}  // namespace sandboxctl::eval
