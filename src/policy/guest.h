#pragma once

#include <sandboxctl/spec.h>

#include "policy/placeholders.h"
#include "wire/guest_policy.h"

namespace sandboxctl::policy {

/// Gives the certificate in an authority's PEM text, without the key.
std::string certificate_in(const std::string& pem);

/// Gives the variables and files that point a sandbox's programs at its gateway, and make them trust its
/// certificate.
wire::GuestPolicy guest_policy_for(const Rules& rules, const Placeholders& placeholders,
                                   const std::string& certificate, const Spec& spec);

}  // namespace sandboxctl::policy
