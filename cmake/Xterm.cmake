# Finds xterm.js, and sets XTERM_STYLES and XTERM_BUNDLE. Debian 12 packages it only as modules for Node, so they are
# joined here into one script that sets `window.xterm`.
find_path(XTERM_PACKAGE lib/xterm.js PATHS /usr/share/nodejs/xterm NO_CMAKE_FIND_ROOT_PATH REQUIRED
  DOC "The npm package of xterm.js, as in Debian's node-xterm")
find_file(XTERM_STYLES xterm.css PATHS ${XTERM_PACKAGE}/css ${XTERM_PACKAGE}/lib NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH REQUIRED)

file(GLOB_RECURSE modules RELATIVE ${XTERM_PACKAGE}/lib ${XTERM_PACKAGE}/lib/*.js)
list(FILTER modules EXCLUDE REGEX "addons/|\\.test\\.js$|\\.integration\\.js$")
set(bundle "// xterm.js is the work of the xterm.js authors, under the MIT license, which /terminal.css has.\n{ const modules = {\n")
foreach(module IN LISTS modules)
  file(READ ${XTERM_PACKAGE}/lib/${module} source)
  string(APPEND bundle "'/${module}'(module, exports, require) {\n${source}\n},\n")
endforeach()
string(APPEND bundle [[
};
const loaded = {};
const load = (path) => {
  if (!loaded[path]) {
    loaded[path] = {exports: {}};
    modules[path](loaded[path], loaded[path].exports, (name) => load(new URL(`${name}.js`, `file://${path}`).pathname));
  }
  return loaded[path].exports;
};
window.xterm = load('/xterm.js');
}
]])
set(XTERM_BUNDLE ${CMAKE_CURRENT_BINARY_DIR}/xterm.js)
file(WRITE ${XTERM_BUNDLE}.new "${bundle}")
file(COPY_FILE ${XTERM_BUNDLE}.new ${XTERM_BUNDLE} ONLY_IF_DIFFERENT)
