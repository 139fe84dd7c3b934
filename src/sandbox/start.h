#pragma once

#include <memory>
#include <stop_token>

#include "sandbox/starting.h"

namespace sandboxctl::sandbox {

/// Checks a spec, and gives it with a name, the image's full reference and resolved paths.
Spec resolve(const Manager::Host& host, const Spec& spec);

/// Gives an order's origin its prepared image, which is made now if the spec installs anything.
void prepare_origin(Order& order);

/// Takes a sandbox from a pool, or makes one. If it throws, it has removed all that it made.
std::unique_ptr<Sandbox::State> start(const std::shared_ptr<const Manager::Host>& host, const Spec& spec,
                                      const std::stop_token& stop);

/// Starts a resolved spec from `origin` as it is, and installs nothing.
std::unique_ptr<Sandbox::State> start_builder(const std::shared_ptr<const Manager::Host>& host,
                                              const Spec& spec, const Origin& origin,
                                              const std::stop_token& stop);

/// Starts a container of a task, whose agent is root and whose image has been obtained.
std::unique_ptr<Sandbox::State> start_as_is(const std::shared_ptr<const Manager::Host>& host, Spec spec,
                                            const engine::Image& image, Company company,
                                            const std::stop_token& stop);

std::unique_ptr<Sandbox::State> start_fork(const std::shared_ptr<const Manager::Host>& host, const Spec& spec,
                                           const Heritage& heritage, const std::stop_token& stop);

}  // namespace sandboxctl::sandbox
