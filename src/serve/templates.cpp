#include "serve/templates.h"

#include "base/random.h"
#include "base/rollback.h"
#include "base/sha256.h"
#include "base/text.h"
#include "base/utc.h"
#include "serve/limits.h"

namespace sandboxctl::serve {
namespace {

constexpr auto interpreter_template = "code-interpreter-v1";

void require_plain_word(const std::string& word, const std::string& whole) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains("._-/", {&letter, 1});
  };
  if (!word.empty() && word.size() <= 128 && std::ranges::all_of(word, is_plain)) return;
  fail(ErrorCode::invalid_argument, in_quotes(whole.substr(0, 200)) + " is not a template's name or tag",
       "write NAME or NAME:TAG, each of up to 128 letters, digits and . _ - /");
}

std::string random_uuid() {
  auto text = random_hex(16);
  for (const std::size_t at : {20U, 16U, 12U, 8U}) text.insert(at, "-");
  return text;
}

bool is_named(const TemplateRecord& record, const std::string& reference) {
  const auto name = reference.substr(0, reference.find(':'));
  return !name.empty() && (record.name == name || record.template_id == name);
}

bool has_tag_of(const TemplateRecord& record, const std::string& reference) {
  const auto colon = reference.find(':');
  const auto tag = colon == std::string::npos ? default_tag : reference.substr(colon + 1);
  return record.build_id == tag || std::ranges::count(record.tags, tag) > 0;
}

[[noreturn]] void fail_as_unknown(const std::string& reference) {
  fail(ErrorCode::not_found, "the template " + in_quotes(reference.substr(0, 200)) + " was not found",
       "use base, a snapshot or a build of this key's, or an image that the operator names with "
       "--allow-image");
}

}  // namespace

std::pair<std::string, std::string> parse_template_name(const std::string& text) {
  const auto colon = text.find(':');
  std::pair parts{text.substr(0, colon), colon == std::string::npos ? "" : text.substr(colon + 1)};
  require_plain_word(parts.first, text);
  if (colon != std::string::npos) require_plain_word(parts.second, text);
  return parts;
}

Templates::Templates(std::shared_ptr<const Settings> settings) : settings_(std::move(settings)) {
  for (const auto& record : load_template_records(settings_->folder)) records_[record.build_id] = record;
}

std::vector<TemplateRecord> Templates::list(const Key& key, const std::string& reference) const {
  std::vector<TemplateRecord> found;
  for (const auto& [id, record] : records_) {
    if (record.key == key.name && !record.tags.empty() && (reference.empty() || is_named(record, reference)))
      found.push_back(record);
  }
  std::ranges::sort(found, std::greater{}, &TemplateRecord::created);
  return found;
}

std::optional<FoundTemplate> Templates::find(const Key& key, const std::string& reference) const {
  for (const auto& record : list(key, reference)) {
    if (is_named(record, reference) && has_tag_of(record, reference))
      return FoundTemplate{record.template_id, record.name, record.blueprint};
  }
  const bool is_offered = settings_->images.contains(reference);
  if (!is_offered && reference != "base" && reference != interpreter_template) return std::nullopt;
  return FoundTemplate{reference,
                       reference,
                       {.image = is_offered ? settings_->images.at(reference) : "",
                        .has_interpreter = reference == interpreter_template}};
}

FoundTemplate Templates::get(const Key& key, const std::string& reference) const {
  if (auto found = find(key, reference)) return std::move(*found);
  fail_as_unknown(reference);
}

Blueprint Templates::allowed_image(const std::string& image) const {
  if (settings_->images.contains(image)) return {.image = settings_->images.at(image)};
  for (const auto& offer : settings_->images) {
    if (offer.second == image) return {.image = image};
  }
  if (image == "e2bdev/base" || image == "e2bdev/base:latest" || image == settings_->spec.image) return {};
  fail(ErrorCode::permission_denied, "a build may not start from " + in_quotes(image.substr(0, 200)),
       "ask the operator to name it with --allow-image");
}

TemplateRecord Templates::draft(const Key& key, const std::string& name) const {
  if (name == "base" || name == interpreter_template || settings_->images.contains(name))
    fail(ErrorCode::conflict, "the template " + in_quotes(name) + " is the operator's", "pick another name");
  const auto build_id = random_uuid();
  return {.build_id = build_id,
          .template_id = sha256_hex(key.name + "/" + (name.empty() ? build_id : name)).substr(0, 20),
          .key = key.name,
          .name = name,
          .blueprint = {.image = "sandboxctl-template:" + build_id}};
}

// The record comes first and has no tag, so the image of a server that is killed here is garbage to the next.
Task<> Templates::add(const Key& key, TemplateRecord draft,
                      std::function<Blueprint(const std::stop_token&)> make) {
  const auto id = draft.build_id;
  const auto counts = [&](const auto& entry) {
    return entry.second.key == key.name && (!entry.second.tags.empty() || busy_.contains(entry.first));
  };
  if (static_cast<std::size_t>(std::ranges::count_if(records_, counts)) >= key.quota)
    fail(ErrorCode::resource_exhausted,
         "this key has its " + std::to_string(key.quota) + " snapshots and builds", "delete one");
  const auto tags = std::exchange(draft.tags, {});
  save(settings_->folder, draft);
  records_[id] = draft;
  busy_.insert(id);
  const Rollback release{[this, id] { busy_.erase(id); }};
  auto blueprint = co_await blocking(make);
  blueprint.image = draft.blueprint.image;
  blueprint.is_clients = true;
  records_[id].blueprint = std::move(blueprint);
  records_[id].created = unix_milliseconds();
  move_tags(id, tags);
}

void Templates::move_tags(const std::string& build_id, const std::vector<std::string>& tags) {
  auto& target = records_.at(build_id);
  std::set<std::string> all{target.tags.begin(), target.tags.end()};
  all.insert(tags.begin(), tags.end());
  if (all.size() > limits::tags)
    fail(ErrorCode::limit_exceeded, "a build can have " + std::to_string(limits::tags) + " tags",
         "remove some");
  target.tags.assign(all.begin(), all.end());
  save(settings_->folder, target);
  for (auto& [id, other] : records_) {
    if (id == build_id || other.template_id != target.template_id) continue;
    if (std::erase_if(other.tags, [&](const std::string& tag) { return all.contains(tag); }) > 0)
      save(settings_->folder, other);
  }
}

std::string Templates::assign_tags(const Key& key, const std::string& target,
                                   const std::vector<std::string>& tags) {
  for (const auto& tag : tags) require_plain_word(tag, tag);
  for (const auto& record : list(key, target)) {
    if (!is_named(record, target) || !has_tag_of(record, target)) continue;
    move_tags(record.build_id, tags);
    return record.build_id;
  }
  fail_as_unknown(target);
}

void Templates::remove_tags(const Key& key, const std::string& reference,
                            const std::vector<std::string>& tags) {
  const auto found = list(key, reference);
  if (found.empty() || reference.empty()) fail_as_unknown(reference);
  for (const auto& copy : found) {
    auto& record = records_.at(copy.build_id);
    std::erase_if(record.tags,
                  [&](const std::string& tag) { return tags.empty() || std::ranges::count(tags, tag) > 0; });
    save(settings_->folder, record);
  }
}

Task<> Templates::collect_garbage(std::function<bool(const std::string&)> is_used) {
  std::vector<TemplateRecord> unused;
  for (const auto& [id, record] : records_) {
    if (record.tags.empty() && !is_used(record.blueprint.image) && busy_.insert(id).second)
      unused.push_back(record);
  }
  for (const auto& record : unused) {
    const auto remove = [context = settings_->context, image = record.blueprint.image] {
      bool is_gone = false;
      context->clean_up([&] {
        auto* const images = context->backend->images();
        is_gone = images == nullptr || images->remove(image, backend::Parents::prune) || !images->find(image);
      });
      return is_gone;
    };
    const bool is_gone = co_await blocking(remove);
    busy_.erase(record.build_id);
    if (!is_gone) continue;
    records_.erase(record.build_id);
    settings_->context->clean_up([&] { erase(settings_->folder, record); });
  }
}

}  // namespace sandboxctl::serve
