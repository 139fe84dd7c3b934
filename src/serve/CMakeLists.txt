# Only the program has the server, so it is no part of the library that users link to.
add_library(sandboxctl_serve STATIC
  build_steps.cpp builds.cpp call.cpp connections.cpp decoded_body.cpp dispatch.cpp envd.cpp form.cpp guest.cpp
  launch.cpp network.cpp own_routes.cpp page_routes.cpp ports.cpp records.cpp requests.cpp review.cpp
  sandbox_json.cpp sandbox_routes.cpp sandboxes.cpp serve.cpp settings.cpp template_routes.cpp templates.cpp)
set_target_properties(sandboxctl_serve PROPERTIES UNITY_BUILD_BATCH_SIZE 12)
target_link_libraries(sandboxctl_serve PRIVATE sandboxctl_archive sandboxctl_gateway OpenSSL::Crypto)

sandboxctl_embed(sandboxctl_serve e2b_user_script ${PROJECT_SOURCE_DIR}/scripts/e2b_user.bash)
sandboxctl_embed(sandboxctl_serve e2b_step_script ${PROJECT_SOURCE_DIR}/scripts/e2b_step.bash)
sandboxctl_embed(sandboxctl_serve code_interpreter_script ${PROJECT_SOURCE_DIR}/scripts/code_interpreter.py)
foreach(part html css js)
  sandboxctl_embed(sandboxctl_serve page_${part} ${CMAKE_CURRENT_SOURCE_DIR}/page/page.${part})
endforeach()

include(${PROJECT_SOURCE_DIR}/cmake/Xterm.cmake)
sandboxctl_embed(sandboxctl_serve terminal_css ${XTERM_STYLES})
sandboxctl_embed(sandboxctl_serve terminal_js ${XTERM_BUNDLE})
