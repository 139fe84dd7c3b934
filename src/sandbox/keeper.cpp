#include "sandbox/keeper.h"

#include "base/rollback.h"
#include "provision/payload.h"
#include "sandbox/labels.h"
#include "sandbox/requests.h"
#include "workspace/attachments.h"
#include "workspace/id_mapping.h"

namespace sandboxctl::sandbox {

void make_keeper(const Manager::Host& host, const engine::Container& container) {
  if (!host.has_keepers() || !has_tracked_mounts(container)) return;
  const auto kept = host.find_again(container);
  const auto name = keeper_name(instance_of(kept).value_or(""));
  if (!kept.goes_when_it_ends || host.engine->find(name)) return;

  const auto record = host.require_record(kept);
  auto request = keeper_request(record, kept);
  request.name = name;
  request.labels[keeps_label] = describe(container).name;
  const auto folder = host.folder_of(kept);
  const auto lock = folder.lock();
  const Rollback unstage{[&] { workspace::clear_stage(folder.mounts().stage); }};
  workspace::attach(record.spec, record.agent, folder.mounts());
  const auto id = host.engine->create(request).id;
  Rollback undo{[&] { host.clean_up([&] { host.engine->remove(id); }); }};
  // Docker counts a shared volume as in use only once it has been mounted, which an empty archive brings
  // about.
  host.engine->upload(id, std::string(1024, '\0'));
  undo.cancel();
}

void wake_keeper(const Manager::Host& host, const engine::Container& keeper, const Record& record) {
  const auto architecture = host.image_of(keeper).architecture;
  // A caller that was killed may have left it running.
  host.engine->halt(keeper.id);
  host.engine->upload(keeper.id, provision::payload(architecture));
  host.engine->start(keeper.id);
  Rollback undo{[&] { host.clean_up([&] { host.engine->halt(keeper.id); }); }};
  provision::prepare(*host.engine, keeper.id, {architecture, Origin{.agent = record.agent}.account()},
                     record.spec.start_timeout, {});
  undo.cancel();
}

}  // namespace sandboxctl::sandbox
