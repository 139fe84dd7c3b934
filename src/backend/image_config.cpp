#include "backend/image_config.h"

#include "wire/json.h"

namespace sandboxctl::backend {
namespace {

// Times are in nanoseconds, and zero is the default.
Healthcheck read_healthcheck(wire::Fields fields) {
  Healthcheck check{.argv = healthcheck_argv(fields.texts("Test"))};
  for (const auto& [key, time] : {std::pair{"Interval", &check.interval},
                                  {"Timeout", &check.timeout},
                                  {"StartPeriod", &check.start_period}}) {
    if (const auto given = fields.integer(key, INT64_MIN); given > 0)
      *time = std::chrono::milliseconds{given / 1'000'000};
  }
  if (const auto given = fields.integer("Retries", INT64_MIN); given > 0) check.retries = given;
  return check;
}

}  // namespace

Image describe_image(std::string id, std::string architecture, wire::Fields config) {
  Image image{.id = std::move(id),
              .architecture = std::move(architecture),
              .user = config.text("User"),
              .workdir = config.text("WorkingDir"),
              .entrypoint = config.texts("Entrypoint"),
              .command = config.texts("Cmd"),
              .healthcheck = read_healthcheck(config.object("Healthcheck")),
              .labels = config.text_map("Labels"),
              .volumes = config.object("Volumes").keys()};
  for (const auto& assignment : config.texts("Env")) {
    if (const auto equals = assignment.find('='); equals != std::string::npos && equals > 0)
      image.env[assignment.substr(0, equals)] = assignment.substr(equals + 1);
  }
  return image;
}

}  // namespace sandboxctl::backend
