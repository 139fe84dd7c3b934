#include "workspace/git/outgoing.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"
#include "workspace/git/graft.h"
#include "workspace/git/lfs.h"
#include "workspace/git/staged.h"
#include "workspace/start/snapshot_git.h"

namespace sandboxctl::workspace {
namespace {

// Past this, finding the broken ones one by one would take too long.
constexpr std::size_t max_tips_sifted = 2000;

}  // namespace

Outgoing::Outgoing(AgentRepository& agent) : agent_(agent) {
  const auto* user = agent.user();
  if (user != nullptr && user->is_sha256() != agent.refs().sha256) {
    fail(ErrorCode::unsupported,
         "the agent's repository and " + printable(user->top().string()) +
             " use different hashes for their objects",
         "copy the agent's out with 'sandboxctl cp'");
  }
  agent.load_objects();
  auto all = agent.refs().tips();
  add_indexes(all);
  const auto names = fetched_names(all);
  for (std::size_t at = 0; at < all.size(); ++at) names_[all[at].shown + " " + all[at].ref] = names[at];
  tips_ = user != nullptr ? agent.new_among(std::move(all)) : std::move(all);
  if (user != nullptr) known_ = user->tips();
  // A mount of an earlier release has no snapshot, and shows all of the user's own refs.
  if (user != nullptr && !agent.place().start) {
    const auto own = user->refs();
    std::erase_if(tips_, [&](const Tip& tip) { return own.contains(tip.ref) && own.at(tip.ref) == tip.id; });
  }
  // The user's repository must not become shallow because the agent's has.
  if (user != nullptr && !agent.is_subfolder())
    agent.quarantine().set_shallow(shallow_commits(user->common_folder()));
  drop_broken_tips();
  if (user != nullptr && agent.is_subfolder()) graft_tips(*user);
}

void Outgoing::add_indexes(std::vector<Tip>& tips) {
  for (const auto& head : agent_.refs().heads) {
    try {
      if (auto tip = commit_staged_work(agent_, head.first)) tips.push_back(std::move(*tip));
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
  }
}

void Outgoing::drop_broken_tips() {
  const auto& git = agent_.quarantine();
  const auto limits = id_lines(git.existing(known_), "^");
  const GitArguments walk{"rev-list", "--objects", "--quiet", "--stdin"};
  const auto whole = git.attempt(walk, {.input = id_lines(ids()) + limits});
  if (whole.status == 0) return;
  if (tips_.size() > max_tips_sifted) git.require_success(walk, whole);
  std::vector<std::string> broken;
  std::erase_if(tips_, [&](const Tip& tip) {
    if (git.succeeds(walk, tip.id + "\n" + limits)) return false;
    broken.push_back(tip.shown);
    return true;
  });
  try {
    fail(ErrorCode::io_error,
         printable("in " + agent_.host_top().string() + ", all was taken but " +
                   join(broken, ", ").substr(0, 200) +
                   ", whose history is incomplete: " + std::string{trim(whole.err.substr(0, 300))}),
         "in the sandbox, complete it with 'git fetch --unshallow', or delete those refs");
  } catch (const Error&) {
    failure_ = std::current_exception();
  }
}

void Outgoing::graft_tips(const UserRepository& user) {
  const auto& start = agent_.place().start;
  auto git = std::make_unique<ScratchRepository>(agent_.tracked().state, user.is_sha256());
  git->borrow_from(user.common_folder(), user.is_sha256());
  if (start) git->borrow_from(start->snapshot, uses_sha256(start->snapshot));
  git->set_shallow(shallow_commits(user.common_folder()));
  const auto old = agent_.start_tips();
  add_checked_pack(*git, agent_.quarantine().pack(ids(), old), ids(), old);
  graft(agent_, *git, tips_);
  grafted_ = std::move(git);
}

ObjectIds Outgoing::ids() const {
  ObjectIds all;
  for (const auto& tip : tips_) all.insert(tip.id);
  return all;
}

UniqueFd Outgoing::pack() const { return source().pack(ids(), known_); }

void Outgoing::copy_lfs_to(const std::filesystem::path& store) const {
  copy_lfs_objects(agent_, needed_lfs_objects(agent_, source(), ids(), known_), store);
}

void Outgoing::require_whole() const {
  if (failure_) std::rethrow_exception(failure_);
}

void write_bundle(AgentRepository& agent, const std::filesystem::path& path,
                  const std::filesystem::path& lfs_store) {
  const Outgoing outgoing{agent};
  const auto folder = open_file(path.parent_path(), O_RDONLY | O_DIRECTORY);
  AtomicFile bundle{folder.get(), path.filename(), path.native(), 0600};
  bundle.write(agent.refs().sha256 ? "# v3 git bundle\n@object-format=sha256\n" : "# v2 git bundle\n");
  for (const auto& tip : outgoing.tips()) {
    const bool has_own_name = tip.ref == "HEAD" || agent.refs().refs.contains(tip.ref);
    bundle.write(tip.id + " " + (has_own_name ? tip.ref : "refs/" + outgoing.name_of(tip)) + "\n");
  }
  // A clone checks out the bundle's HEAD.
  const auto head = agent.id_on_host(agent.head());
  if (outgoing.ids().contains(head) && std::ranges::count(outgoing.tips(), "HEAD", &Tip::ref) == 0)
    bundle.write(head + " HEAD\n");
  bundle.write("\n");
  const auto pack = outgoing.pack();
  std::vector<char> buffer(256 * KiB);
  while (const auto count = read_or_fail(pack.get(), buffer)) bundle.write({buffer.data(), count});
  outgoing.copy_lfs_to(lfs_store);
  check(::fsync(bundle.fd()), "sync a bundle");
  bundle.publish();
  outgoing.require_whole();
}

}  // namespace sandboxctl::workspace
