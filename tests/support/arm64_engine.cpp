#include "support/arm64_engine.h"

#include <sandboxctl/json.h>

#include "base/text.h"
#include "support/program.h"
#include "wire/config.h"
#include "wire/json.h"

namespace sandboxctl::test {
namespace {

using wire::Json;

void edit_body(std::string& call, const std::function<void(Json&)>& edit) {
  const auto body_at = call.find("\r\n\r\n") + 4;
  auto json = Json::parse(call.substr(body_at));
  edit(json);
  const auto body = json.dump();
  call.replace(body_at, std::string::npos, body);
  const auto length_at = call.find("Content-Length: ");
  call.replace(length_at, call.find('\r', length_at) - length_at,
               "Content-Length: " + std::to_string(body.size()));
}

}  // namespace

FaultyEngine::Script claim_architecture(const std::string& architecture) {
  return [architecture](std::size_t, std::string& call) -> FaultyEngine::Action {
    const auto at = call.find("/images/sandboxctl-local");
    if (!call.starts_with("GET ") || at == std::string::npos) return {};
    const auto name = call.substr(at + 8, call.find("/json", at) - at - 8);
    auto image = Json::parse(output_of({"docker", "image", "inspect", name})).at(0);
    image["Architecture"] = architecture;
    return {.reply = FaultyEngine::reply(200, image.dump())};
  };
}

FaultyEngine::Script emulate_arm64(const std::string& emulator) {
  return [emulator, claim = claim_architecture("arm64")](std::size_t number, std::string& call) {
    if (!call.starts_with("POST ") || !contains(call, json_quote(wire::server_path)))
      return claim(number, call);
    edit_body(call, [&](Json& request) {
      const bool creates = request.contains("Entrypoint");
      auto& argv = request[creates ? "Entrypoint" : "Cmd"];
      // The launcher, which is the engine's own kind of program, may come first.
      const auto server = std::find(argv.begin(), argv.end(), wire::server_path);
      if (server != argv.end()) argv.insert(server, "/emulator");
      if (creates) request["HostConfig"]["Binds"].push_back(emulator + ":/emulator:ro");
    });
    return FaultyEngine::Action{};
  };
}

}  // namespace sandboxctl::test
