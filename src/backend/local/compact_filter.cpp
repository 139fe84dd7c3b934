#include "backend/local/compact_filter.h"

#include <linux/filter.h>

#include <cstdint>
#include <map>
#include <set>
#include <vector>

namespace sandboxctl::backend::local {
namespace {

constexpr std::uint16_t jump_always = BPF_JMP | BPF_JA, jump_if_equal = BPF_JMP | BPF_JEQ | BPF_K;

// Each target is a place in the original program. A jump without one keeps its own offset.
struct Instruction {
  sock_filter code{};
  std::size_t if_true = 0, if_false = 0;
};

Instruction with_targets(sock_filter code, std::size_t place) {
  if (BPF_CLASS(code.code) != BPF_JMP) return {code};
  if (code.code == jump_always) return {code, place + 1 + code.k};
  return {code, place + 1 + code.jt, place + 1 + code.jf};
}

// `cases` maps each number to its target. The result is never longer than one test for each.
void add_ranges(const std::map<std::uint32_t, std::size_t>& cases, std::vector<Instruction>& output) {
  for (auto next = cases.begin(); next != cases.end();) {
    const auto [low, target] = *next;
    auto high = low;
    for (++next; next != cases.end() && next->first == high + 1 && next->second == target; ++next) ++high;
    if (low == high) {
      output.push_back({{jump_if_equal, 0, 0, low}, target});
    } else {
      output.push_back({{BPF_JMP | BPF_JGT | BPF_K, 1, 0, high}});
      output.push_back({{BPF_JMP | BPF_JGE | BPF_K, 0, 0, low}, target});
    }
  }
}

}  // namespace

std::string compact_filter(std::string_view program) {
  std::vector<sock_filter> codes(program.size() / sizeof(sock_filter));
  program.copy(reinterpret_cast<char*>(codes.data()), codes.size() * sizeof(sock_filter));
  std::set<std::size_t> jump_targets;
  for (std::size_t place = 0; place < codes.size(); ++place) {
    const auto instruction = with_targets(codes[place], place);
    if (instruction.if_true != 0) jump_targets.insert(instruction.if_true);
    if (instruction.if_false > place + 1) jump_targets.insert(instruction.if_false);
  }

  std::vector<Instruction> output;
  std::map<std::size_t, std::size_t> new_places;
  const auto is_case = [&](std::size_t place) {
    return place < codes.size() && codes[place].code == jump_if_equal && codes[place].jf == 0;
  };
  for (std::size_t place = 0; place < codes.size();) {
    new_places[place] = output.size();
    if (!is_case(place)) {
      output.push_back(with_targets(codes[place], place));
      ++place;
      continue;
    }
    // No jump may land within a run of cases, and the first case of a number wins.
    std::map<std::uint32_t, std::size_t> cases;
    do {
      cases.emplace(codes[place].k, place + 1 + codes[place].jt);
      ++place;
    } while (is_case(place) && !jump_targets.contains(place));
    add_ranges(cases, output);
  }

  std::string compacted;
  for (std::size_t place = 0; place < output.size(); ++place) {
    auto [code, if_true, if_false] = output[place];
    const auto to_true = if_true == 0 ? code.jt : new_places.at(if_true) - place - 1;
    const auto to_false = if_false == 0 ? code.jf : new_places.at(if_false) - place - 1;
    // Sorting can move a case away from its target, which only eight bits can name.
    if (code.code != jump_always && (to_true > UINT8_MAX || to_false > UINT8_MAX))
      return std::string{program};
    if (code.code == jump_always) {
      code.k = static_cast<std::uint32_t>(to_true);
    } else {
      code.jt = static_cast<std::uint8_t>(to_true);
      code.jf = static_cast<std::uint8_t>(to_false);
    }
    compacted.append(reinterpret_cast<const char*>(&code), sizeof code);
  }
  return compacted;
}

}  // namespace sandboxctl::backend::local
