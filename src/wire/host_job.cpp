#include "wire/host_job.h"

#include "wire/json.h"

namespace sandboxctl::wire {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OverlayMount, target, lowers, upper, work, options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FolderCopy, root, path, to)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LayerDelta, upper, to, earlier_stamps, merged, stamps, size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PublishedPort, local, guest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostJob, enters_user_namespace, given_to_root, overlays, unpack_into,
                                   copies, delta, measured, awaited, removed_cgroups, removed, linked, links,
                                   cgroups, protects_cgroups, hides_unified_cgroup, pasta, network_rules,
                                   ports, runtime, bundle, compiled_filter, cached_filter,
                                   waits_for_container)

std::string encode(const HostJob& job) { return dump(job); }

HostJob decode_host_job(std::string_view text) { return Json::parse(text).get<HostJob>(); }

}  // namespace sandboxctl::wire
