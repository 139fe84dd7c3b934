#pragma once

#include "verb.h"

// Only `sandboxctl-service` has these verbs. They need shared libraries, or describe every verb.
namespace sandboxctl::cli {

std::vector<Verb> all_verbs();

Verb agent_verb();
Verb gateway_verb();
Verb refresh_login_verb();
Verb eval_verb();
Verb bridge_verb();
Verb serve_verb();
Verb doctor_verb();
Verb completion_verb();
Verb manual_verb();

}  // namespace sandboxctl::cli
