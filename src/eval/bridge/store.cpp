#include "eval/bridge/store.h"

#include <sqlite3.h>

#include "base/error.h"
#include "base/text.h"

namespace sandboxctl::eval {
namespace {

constexpr auto job_columns = "id, caller, request_id, asked, pinned, folder, state, error, created, finished";

std::optional<JobRecord> first_of(std::vector<JobRecord> jobs) {
  return jobs.empty() ? std::nullopt : std::optional{std::move(jobs.front())};
}

}  // namespace

JobStore::JobStore(const std::filesystem::path& file) : file_(file), database_(nullptr, sqlite3_close) {
  sqlite3* opened = nullptr;
  // It gives a handle even when it fails, and the first statement then tells why.
  sqlite3_open(file.c_str(), &opened);
  database_.reset(opened);
  const auto format = execute("PRAGMA user_version").at(0).at(0);
  if (!is_among(format, "0 1 2"))
    fail(ErrorCode::unsupported, file.string() + " is of a newer format than this sandboxctl knows",
         "use a newer sandboxctl");
  execute("PRAGMA synchronous = FULL");
  // Format 2 has more members in its requests.
  if (format == "1") execute("PRAGMA user_version = 2");
  if (format != "0") return;
  execute("BEGIN");
  execute(std::string{"CREATE TABLE jobs (number INTEGER PRIMARY KEY, "} + job_columns + ", UNIQUE (id))");
  execute("CREATE UNIQUE INDEX requests ON jobs (caller, request_id) WHERE request_id != ''");
  execute("CREATE INDEX states ON jobs (caller, state)");
  execute("PRAGMA user_version = 2");
  execute("COMMIT");
}

std::vector<JobStore::Row> JobStore::execute(const std::string& statement, const Row& values) {
  sqlite3_stmt* prepared = nullptr;
  int status = sqlite3_prepare_v2(database_.get(), statement.c_str(), -1, &prepared, nullptr);
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner{prepared, sqlite3_finalize};
  for (int place = 0; const auto& value : values) {
    if (status == SQLITE_OK)
      status =
          sqlite3_bind_text(prepared, ++place, value.data(), static_cast<int>(value.size()), SQLITE_STATIC);
  }
  std::vector<Row> rows;
  if (status == SQLITE_OK) status = sqlite3_step(prepared);
  for (; status == SQLITE_ROW; status = sqlite3_step(prepared)) {
    auto& row = rows.emplace_back();
    for (int column = 0; column < sqlite3_column_count(prepared); ++column) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(prepared, column));
      row.emplace_back(text != nullptr ? text : "");
    }
  }
  if (status == SQLITE_DONE) return rows;
  fail(ErrorCode::internal,
       "cannot use " + file_.filename().string() + ": " + sqlite3_errmsg(database_.get()),
       "check the bridge's folder, and that its disk has room");
}

std::vector<JobRecord> JobStore::select(const std::string& condition, const Row& values) {
  std::vector<JobRecord> jobs;
  for (const auto& row : execute(
           std::string{"SELECT "} + job_columns + " FROM jobs WHERE caller = ?1 AND " + condition, values))
    jobs.push_back({row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8], row[9]});
  return jobs;
}

void JobStore::add(const JobRecord& job) {
  execute(std::string{"INSERT INTO jobs ("} + job_columns + ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
          {job.id, job.caller, job.request_id, job.asked, job.pinned, job.folder, job.state, job.error,
           job.created, job.finished});
}

void JobStore::update(const JobRecord& job) {
  execute("UPDATE jobs SET state = ?, error = ?, finished = ? WHERE id = ?",
          {job.state, job.error, job.finished, job.id});
}

std::optional<JobRecord> JobStore::find(const std::string& caller, const std::string& id) {
  return first_of(select("id = ?2", {caller, id}));
}

std::optional<JobRecord> JobStore::find_request(const std::string& caller, const std::string& request_id) {
  return first_of(select("request_id = ?2 AND request_id != ''", {caller, request_id}));
}

std::vector<JobRecord> JobStore::unfinished(const std::string& caller) {
  return select("state IN ('pending', 'running') ORDER BY number", {caller});
}

std::vector<JobRecord> JobStore::page(const std::string& caller, const std::string& before,
                                      std::size_t size) {
  return select(
      "(?2 = '' OR number < (SELECT number FROM jobs WHERE id = ?2 AND caller = ?1)) ORDER BY number DESC "
      "LIMIT " +
          std::to_string(size),
      {caller, before});
}

}  // namespace sandboxctl::eval
