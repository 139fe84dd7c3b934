#pragma once

namespace sandboxctl::test {

/// Each transaction moves a unit between rows that are pages apart. The databases take turns, so at any
/// instant their counts of transactions fall by at most one from the first to the last.
inline constexpr auto ledger_program = R"py(
import sqlite3, sys
def connect(path):
    db = sqlite3.connect(path, isolation_level=None)
    db.execute("PRAGMA synchronous = OFF")
    return db
databases = [connect(path) for path in sys.argv[2:]]
if sys.argv[1] == "check":
    for db in databases:
        print(*db.execute("PRAGMA integrity_check").fetchone(), *db.execute("SELECT sum(n) FROM t").fetchone())
    counts = [db.execute("PRAGMA user_version").fetchone()[0] for db in databases]
    print(counts == sorted(counts, reverse=True) and counts[0] - counts[-1] <= 1 and counts[-1] > 0 or counts)
    sys.exit()
for db in databases:
    db.execute("CREATE TABLE t (n, padding)")
    db.executemany("INSERT INTO t VALUES (0, zeroblob(3000))", [()] * 1000)
for count in range(1, 10**9):
    for db in databases:
        db.executescript(f"""BEGIN; UPDATE t SET n = n + 1 WHERE rowid = {1 + count % 100};
            UPDATE t SET n = n - 1 WHERE rowid = {1000 - count % 100}; PRAGMA user_version = {count}; COMMIT""")
    if count == 1: print("writing", flush=True)
)py";

}  // namespace sandboxctl::test
