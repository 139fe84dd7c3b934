#include <sandboxctl/json.h>

#include "base/names.h"
#include "wire/json.h"
#include "wire/replies.h"

namespace sandboxctl {
namespace {

using wire::Json;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json summary_json(const SandboxSummary& sandbox) {
  return {{"name", sandbox.name},
          {"image", sandbox.image},
          {"state", sandbox.state},
          {"container_id", sandbox.container_id},
          {"network", sandbox.network},
          {"created", sandbox.created},
          {"labels", sandbox.labels},
          {"privileges", sandbox.privileges},
          {"runtime", sandbox.runtime},
          {"gateway", text_or_null(sandbox.gateway)},
          {"folders", sandbox.folders},
          {"saved_work", text_or_null(sandbox.saved_work)},
          {"saved_bytes", sandbox.saved_bytes}};
}

Json tools_json(const std::vector<Tool>& tools) {
  auto items = Json::array();
  for (const auto& tool : tools)
    items.push_back({{"name", tool.name}, {"description", tool.description}, {"usage", tool.usage}});
  return items;
}

Json port_json(Port port) { return {{"guest", port.guest}, {"local", port.local}}; }

}  // namespace

std::string to_json(const SandboxInfo& info) {
  auto json = summary_json(info);
  json.update({{"route", to_string(info.route)},
               {"endpoint", text_or_null(info.endpoint)},
               {"token", text_or_null(info.token)},
               {"warnings", info.warnings},
               {"distribution", wire::distribution_json(info.distribution)},
               {"tools", tools_json(info.tools)},
               {"image_user", info.image_user},
               {"landlock_abi", info.landlock_abi},
               {"ports", Json::array()},
               {"mounts", Json::array()}});
  for (const auto port : info.ports) json["ports"].push_back(port_json(port));
  json["service"] = text_or_null(info.service);
  json["services"] = Json::array();
  for (const auto& service : info.services) {
    auto& item = json["services"].emplace_back(Json{{"name", service.name},
                                                    {"image", service.image},
                                                    {"state", service.state},
                                                    {"container_id", service.container_id},
                                                    {"ports", Json::array()}});
    for (const auto port : service.ports) item["ports"].push_back(port_json(port));
  }
  for (const auto& mount : info.mounts) {
    json["mounts"].push_back({{"host", mount.host}, {"guest", mount.guest}, {"mode", to_string(mount.mode)}});
  }
  return wire::dump(json);
}

std::string to_json(const std::vector<SandboxSummary>& sandboxes) {
  auto items = Json::array();
  for (const auto& sandbox : sandboxes) items.push_back(summary_json(sandbox));
  return wire::dump({{"sandboxes", items}});
}

std::string to_json(const std::vector<PoolInfo>& pools) {
  auto items = Json::array();
  for (const auto& pool : pools) {
    items.push_back({{"id", pool.id},
                     {"image", pool.image},
                     {"size", pool.size},
                     {"ready", pool.ready},
                     {"detached", pool.detached},
                     {"problem", text_or_null(pool.problem)}});
  }
  return wire::dump({{"pools", items}});
}

std::string to_json(const std::vector<StoredImage>& images) {
  auto items = Json::array();
  for (const auto& image : images) {
    items.push_back({{"reference", text_or_null(image.reference)},
                     {"id", image.id},
                     {"architecture", image.architecture},
                     {"bytes", image.bytes}});
  }
  return wire::dump({{"images", items}});
}

std::string to_json(const std::vector<Tool>& tools) { return wire::dump({{"tools", tools_json(tools)}}); }

std::string to_json(const std::vector<Leftover>& leftovers, const std::vector<CachedImage>& images) {
  Json json{{"leftovers", Json::array()}, {"images", Json::array()}};
  for (const auto& one : leftovers)
    json["leftovers"].push_back({{"container", text_or_null(one.container)},
                                 {"files", text_or_null(one.files)},
                                 {"saved", text_or_null(one.saved)}});
  for (const auto& image : images)
    json["images"].push_back({{"image", image.reference}, {"from", text_or_null(image.from)}});
  return wire::dump(json);
}

std::string_view to_string(Verdict verdict) { return names<Verdict>("ok", "warning", "failed").of(verdict); }

std::string to_json(const std::vector<Finding>& findings) {
  auto items = Json::array();
  for (const auto& one : findings) {
    items.push_back({{"check", one.check},
                     {"verdict", to_string(one.verdict)},
                     {"detail", one.detail},
                     {"remedy", text_or_null(one.remedy)}});
  }
  return wire::dump({{"findings", items}});
}

std::string to_json(const Decision& decision) {
  return wire::dump({{"allowed", decision.allowed},
                     {"rule", text_or_null(decision.rule)},
                     {"reason", text_or_null(decision.reason)}});
}

std::string to_json(const std::vector<ProcessInfo>& processes) { return wire::encode(processes); }

std::string to_json(Port port) { return wire::dump(port_json(port)); }

}  // namespace sandboxctl
