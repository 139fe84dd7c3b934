#include "project/compose.h"

#include "base/text.h"
#include "project/compose_service.h"
#include "wire/group.h"
#include "wire/requests.h"

namespace sandboxctl::project {
namespace {

Words texts_at(const Node& map, const std::string& key) {
  const auto* node = map.find(key);
  return node != nullptr ? node->texts() : Words{};
}

class GroupReader {
 public:
  GroupReader(Project& project, const Node& tree) : project_(project), tree_(tree) {}

  std::vector<Service> read(Service main, const std::optional<Words>& only) && {
    const auto is_map = [](const Node& node) { std::ignore = node.map(); };
    project_.read_keys(tree_,
                       {{"services", [&](const Node& node) { nodes_ = node.map(); }},
                        {"volumes", is_map},
                        {"networks", is_map},
                        {"secrets", is_map},
                        {"configs", is_map}},
                       "name version");
    read_profiles();
    for (const auto& mount : main.mounts) declared_volumes_.insert(mount.source);
    add(std::move(main));
    for (const auto& node : nodes_) {
      project_.attempt(node, [&] {
        if (only ? std::ranges::count(*only, node.key) > 0 : is_enabled(node, profiles_))
          add({.name = node.key});
      });
    }
    for (const auto& name : only.value_or(Words{})) {
      if (node_of(name) == nullptr)
        project_.note_fault(tree_, "there is no service " + in_quotes(name), "correct 'runServices'");
    }
    // This loop also reaches the services that it adds.
    for (std::size_t index = 0; index < services_.size(); ++index) add_dependencies(index);
    for (auto& service : services_) {
      if (const auto& name = service.image.reference; built_.contains(name)) service.image = built_.at(name);
    }
    check_names();
    check_order();
    project_.require_no_faults();
    return std::move(services_);
  }

 private:
  void read_profiles() {
    profiles_ = project_.flags.profiles;
    for (const auto& name : profiles_) {
      const auto has_it = [&](const Node& node) {
        return std::ranges::count(texts_at(node, "profiles"), name) > 0;
      };
      if (name != "*" && std::ranges::none_of(nodes_, has_it))
        project_.warnings.insert("no service has the profile " + in_quotes(printable(name)));
    }
    if (!profiles_.empty()) return;
    project_.attempt(tree_, [&] {
      const auto listed = project_.look_up("COMPOSE_PROFILES", document::IfUnset::has_default).value_or("");
      for (const auto name : split(listed, ',')) profiles_.emplace_back(trim(name));
    });
  }

  [[nodiscard]] const Node* node_of(const std::string& name) const {
    const auto found = std::ranges::find(nodes_, name, &Node::key);
    return found == nodes_.end() ? nullptr : &*found;
  }

  [[nodiscard]] const Node& place_of(const Service& service) const {
    const auto* node = node_of(service.name);
    return node != nullptr ? *node : tree_;
  }

  [[nodiscard]] bool has(const std::string& name) const {
    return std::ranges::count(services_, name, &Service::name) > 0;
  }

  [[nodiscard]] bool is_enabled(const Node& node, const Words& profiles) const {
    const auto own = texts_at(node, "profiles");
    return !project_.skips(node.key) && (own.empty() || std::ranges::count(profiles, "*") > 0 ||
                                         std::ranges::find_first_of(own, profiles) != own.end());
  }

  void add(Service service) {
    if (has(service.name)) return;
    wire::validate_name(service.name, "name for a service");
    if (services_.size() == wire::max_group_members)
      fail(ErrorCode::limit_exceeded, "there are over " + std::to_string(services_.size()) + " services",
           "put some in a profile");
    if (service.image.is_given() && service.image.reference.empty())
      built_.emplace(service.name, service.image);
    if (const auto* node = node_of(service.name)) {
      const bool is_agents = services_.empty() && !project_.is_task;
      project_.attempt(
          *node, [&] { ServiceReader{project_, tree_, declared_volumes_, service, is_agents}.read(*node); });
      if (const auto* tag = node->find("image"); tag != nullptr && !service.image.context.empty())
        built_[tag->text] = service.image;
    }
    services_.push_back(std::move(service));
  }

  // As in Compose, a service that is asked for by name brings those of its own profiles that it needs.
  void add_dependencies(std::size_t index) {
    const auto& place = place_of(services_[index]);
    project_.attempt(place, [&] {
      auto profiles = profiles_;
      std::ranges::move(texts_at(place_of(services_.front()), "profiles"), std::back_inserter(profiles));
      for (const auto& needed : std::vector{services_[index].depends_on}) {
        const auto* node = node_of(needed.service);
        if (node != nullptr && is_enabled(*node, profiles)) add({.name = needed.service});
        if (has(needed.service) || !needed.is_required || project_.skips(needed.service)) continue;
        project_.note_fault(place,
                            in_quotes(place.key) + " depends on " + in_quotes(needed.service) +
                                (node != nullptr ? ", which is in no active profile" : ", which is missing"),
                            node != nullptr ? "add its --profile" : "correct 'depends_on'");
      }
    });
    auto& service = services_[index];
    std::erase_if(service.depends_on, [&](const Dependency& one) { return !has(one.service); });
    std::erase_if(service.links, [&](const auto& link) { return !has(link.second); });
    if (!has(service.network_of)) service.network_of.clear();
  }

  void check_names() {
    std::map<std::string, std::string> owners{{"localhost", "the loopback"}};
    std::set<std::string> networks;
    for (const auto& service : services_) {
      for (const auto& attachment : service.networks) networks.insert(attachment.network);
      auto names = service.aliases;
      names.push_back(service.name);
      for (const auto& name : names) {
        const auto& owner = owners.emplace(lower_case(name), in_quotes(service.name)).first->second;
        if (owner == in_quotes(service.name)) continue;
        project_.note_fault(
            place_of(service),
            in_quotes(name) + " would be the name of both " + owner + " and " + in_quotes(service.name),
            "rename the service, or change its 'container_name'");
      }
    }
    if (networks.size() > wire::max_group_networks)
      project_.note_fault(tree_, "there are over " + std::to_string(wire::max_group_networks) + " networks",
                          "join some", ErrorCode::limit_exceeded);
  }

  void check_order() {
    std::set<std::string> ready;
    const auto is_ready = [&](const Dependency& one) { return ready.contains(one.service); };
    for (auto rounds = services_.size(); rounds > 0; --rounds) {
      for (const auto& service : services_) {
        if (std::ranges::all_of(service.depends_on, is_ready)) ready.insert(service.name);
      }
    }
    const auto stuck =
        std::ranges::find_if(services_, [&](const Service& one) { return !ready.contains(one.name); });
    if (stuck == services_.end()) return;
    project_.note_fault(place_of(*stuck), "what " + in_quotes(stuck->name) + " depends on goes in a circle",
                        "correct 'depends_on'");
  }

  Project& project_;
  const Node& tree_;
  std::vector<Node> nodes_;
  Words profiles_;
  /// These count as declared, since the caller's `main` has them.
  std::set<std::string> declared_volumes_;
  /// The keys are the names under which other services can ask for these images.
  std::map<std::string, ImageSource> built_;
  std::vector<Service> services_;
};

}  // namespace

std::string choose_service(const Node& tree, const std::string& named, bool has_own_image) {
  Words names;
  if (const auto* services = tree.find("services")) {
    for (const auto& service : services->items) names.push_back(service.key);
  }
  const auto has = [&](const std::string& name) { return std::ranges::count(names, name) > 0; };
  if (has(named) || (has_own_image && !named.empty())) return named;
  if (named.empty()) {
    if (has_own_image) return "sandbox";
    if (names.size() == 1) return names.front();
    for (const auto* usual : {"sandbox", "main", "default"}) {
      if (has(usual)) return usual;
    }
  }
  fail(ErrorCode::invalid_argument,
       named.empty() ? "it is not clear which service is the sandbox"
                     : "there is no service " + in_quotes(named),
       "give --service one of: " + printable(join(names, ", ").substr(0, KiB)) +
           "; or give --image, to run beside them all");
}

std::vector<Service> read_services(Project& project, const Node& tree, Service main,
                                   const std::optional<Words>& only) {
  return GroupReader{project, tree}.read(std::move(main), only);
}

}  // namespace sandboxctl::project
