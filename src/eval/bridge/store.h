#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct sqlite3;

// The only user of SQLite.
namespace sandboxctl::eval {

struct JobRecord {
  std::string id{}, caller{};
  /// May be empty.
  std::string request_id{};
  /// Each is an encoded EvalRequest: as it came, and with all its tasks named and pinned.
  std::string asked{}, pinned{};
  std::string folder{};
  /// `pending`, `running`, `completed`, `failed` or `cancelled`.
  std::string state = "pending";
  std::string error{}, created{}, finished{};

  [[nodiscard]] bool has_ended() const { return state != "pending" && state != "running"; }
};

/// A bridge's jobs. What a call has written is on the disk when it returns. One thread at a time may use it.
class JobStore {
 public:
  explicit JobStore(const std::filesystem::path& file);

  void add(const JobRecord& job);
  /// Its state, its error and when it finished.
  void update(const JobRecord& job);

  std::optional<JobRecord> find(const std::string& caller, const std::string& id);
  std::optional<JobRecord> find_request(const std::string& caller, const std::string& request_id);
  /// Oldest first.
  std::vector<JobRecord> unfinished(const std::string& caller);
  /// Newest first, from before the job `before` if that is not empty.
  std::vector<JobRecord> page(const std::string& caller, const std::string& before, std::size_t size);

 private:
  using Row = std::vector<std::string>;

  std::vector<Row> execute(const std::string& statement, const Row& values = {});
  std::vector<JobRecord> select(const std::string& condition, const Row& values);

  std::filesystem::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
};

}  // namespace sandboxctl::eval
