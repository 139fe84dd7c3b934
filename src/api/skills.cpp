#include "api/skills.h"

#include <algorithm>
#include <deque>

#include <sandboxctl/error.h>

#include "base/folder.h"
#include "base/text.h"
#include "document/yaml_document.h"

namespace sandboxctl::lifecycle {
namespace {

constexpr std::size_t max_folders = 2000;

// The YAML between a first line of `---` and the next.
std::string_view front_matter(std::string_view text) {
  text = without_bom(text);
  return text.starts_with("---") ? text.substr(0, text.find("\n---")) : "";
}

// One that cannot be read still has its folder's name.
Skill read_skill(const Sandbox& box, const std::string& folder, const EventHandler& emit) {
  Skill skill{.name = last_name(folder), .path = folder + "/SKILL.md"};
  try {
    const auto text = box.read_file(skill.path, {.max_size = 1 * MiB});
    const document::YamlDocument document{front_matter(text), skill.path};
    if (const auto* name = find(document.top(), "name")) skill.name = document.scalar("name", *name);
    if (const auto* about = find(document.top(), "description")) {
      skill.description = trim(document.scalar("description", *about));
    }
  } catch (const SandboxError&) {
    throw;
  } catch (const Error& error) {
    emit(EventLevel::warning, printable(error.what()));
  }
  return skill;
}

std::vector<FileInfo> entries_of(const Sandbox& box, const std::string& folder) {
  try {
    return box.list(folder);
  } catch (const FileError&) {
    return {};
  }
}

}  // namespace

std::vector<Skill> find_skills(const Sandbox& box, const EventHandler& emit) {
  std::deque<std::string> folders;
  for (const auto& mount : box.info().mounts) {
    for (const auto* usual : {"/.agents/skills", "/.claude/skills", "/.github/skills", "/skills"}) {
      folders.push_back(mount.guest + usual);
    }
  }
  std::vector<Skill> skills;
  for (std::size_t next = 0; next < folders.size(); ++next) {
    const auto entries = entries_of(box, folders[next]);
    if (std::ranges::count(entries, "SKILL.md", &FileInfo::name) > 0) {
      skills.push_back(read_skill(box, folders[next], emit));
      continue;
    }
    for (const auto& entry : entries) {
      if (entry.type == FileType::directory) folders.push_back(folders[next] + "/" + entry.name);
    }
    if (folders.size() > max_folders) {
      fail(ErrorCode::limit_exceeded, "there are over " + std::to_string(max_folders) + " folders of skills",
           "move what is not a skill out of " + printable(folders[next]));
    }
  }
  std::ranges::sort(skills, {}, &Skill::path);
  return skills;
}

}  // namespace sandboxctl::lifecycle
