#include <algorithm>

#include "interrupts.h"
#include "spec_flags.h"

namespace sandboxctl::cli {
namespace {

struct PoolFlags {
  Spec spec;
  PoolOptions options{.detached = true};
  /// Only `fill` takes flags, and `drain --image X` must not drain them all.
  bool any_given = false;
};

void print_pools(const Console& console, const std::vector<PoolInfo>& pools) {
  if (console.json) {
    Console::print_line(to_json(pools));
    return;
  }
  std::vector<std::vector<std::string>> rows{{"ID", "READY", "OWNER", "IMAGE"}};
  for (const auto& pool : pools) {
    rows.push_back({pool.id, std::to_string(pool.ready) + "/" + std::to_string(pool.size),
                    pool.detached ? "-" : "a program", pool.image});
    if (!pool.problem.empty())
      console.emit(EventLevel::warning, pool.id + " was not refilled: " + pool.problem);
  }
  Console::print_table(rows);
}

void fill_pool(const Context& context, PoolFlags flags) {
  const Interrupts interrupts;
  flags.options.stop = interrupts.token();
  const auto info = context.manager().pool(flags.spec, flags.options).info();
  Console::print_line(context.console.json ? to_json(std::vector{info}) : info.id);
}

// A running program's pool is drained only by its id.
void drain_pools(const Context& context, std::vector<std::string> ids) {
  const auto manager = context.manager();
  auto pools = manager.pools();
  std::erase_if(pools, [&](const PoolInfo& pool) {
    return ids.empty() ? !pool.detached : std::ranges::count(ids, pool.id) == 0;
  });
  if (ids.empty()) std::ranges::transform(pools, std::back_inserter(ids), &PoolInfo::id);
  for (const auto& id : ids) {
    manager.drain_pool(id);
    if (!context.console.json) Console::print_line(id);
  }
  if (context.console.json) Console::print_line(to_json(pools));
}

int pool(const Context& context, const std::vector<std::string>& words, const PoolFlags& flags) {
  const auto& action = words.front();
  if (action == "fill" && words.size() == 1) {
    fill_pool(context, flags);
  } else if (action == "ls" && words.size() == 1 && !flags.any_given) {
    print_pools(context.console, context.manager().pools());
  } else if (action == "drain" && !flags.any_given) {
    drain_pools(context, {words.begin() + 1, words.end()});
  } else if (action == "refill" && words.size() == 2 && !flags.any_given) {
    const Interrupts interrupts;
    context.manager().refill_pool(words[1], interrupts.token());
  } else {
    fail(ErrorCode::invalid_argument, "pool takes 'fill [-n N] [SPEC]', 'ls', 'drain [ID...]' or 'refill ID'",
         "see: sandboxctl pool --help");
  }
  return 0;
}

}  // namespace

Verb pool_verb() {
  const auto given = std::make_shared<PoolFlags>();
  auto flags = spec_flags(given->spec);
  flags.push_back({"-n,--size", "N", "How many to keep ready (default: 4)",
                   [given](const std::string& text) { given->options.size = count_or_zero(text); }});
  flags.push_back({"--max-wait", "DURATION", "One that nobody takes ends after this (default: 12h)",
                   [given](const std::string& text) { given->options.max_wait = parse_duration(text); }});
  for (auto& flag : flags) {
    flag.set = [given, set = flag.set](const std::string& value) {
      given->any_given = true;
      set(value);
    };
  }
  return {.name = "pool",
          .summary = "Keep sandboxes ready, for start and run to take",
          .examples = {"sandboxctl pool fill -n 8 --image ubuntu:24.04 --network none", "sandboxctl pool ls",
                       "sandboxctl pool drain"},
          .operands = {{"ACTION",
                        "fill, ls, drain, or refill, which a start runs in the background",
                        Operand::Count::one,
                        {"fill", "ls", "drain"}},
                       {"ID", "The pools. By default, drain takes all that fill made", Operand::Count::any}},
          .flags = std::move(flags),
          .run = [given](const Context& context, auto& words) { return pool(context, words, *given); }};
}

}  // namespace sandboxctl::cli
