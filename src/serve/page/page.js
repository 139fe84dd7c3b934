// All text from a sandbox goes into the page as text. Only the diff is HTML, which the server has escaped.
const $ = (id) => document.getElementById(id);
const storedKey = () => sessionStorage.getItem("operator") ?? "";
const Terminal = window.xterm.Terminal ?? window.xterm;

let sandboxes = [];
let chosen = null;
let tab = "changes";
let reviewed = "";
let terminal = null;
const drawn = new Map();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const row = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
const button = (text, action) => element("button", { onclick: reporting(action) }, text);
const timeOf = (time) => new Date(time).toLocaleString();

// A part is replaced only when its data has changed, so that a refresh takes away no click and no selection.
function draw(id, data, make) {
  const text = JSON.stringify(data);
  if (drawn.get(id) !== text) $(id).replaceChildren(...make());
  drawn.set(id, text);
}

function tell(text, isFailure = false) {
  $("message").textContent = text;
  $("message").className = isFailure ? "failure" : "";
}

function reporting(action) {
  return async (event) => {
    event?.preventDefault();
    try {
      await action();
    } catch (error) {
      if (error.name !== "AbortError") tell(error.message, true);
    }
  };
}

async function send(path, options = {}) {
  const headers = { "X-API-KEY": storedKey(), "Content-Type": "application/json", ...options.headers };
  const reply = await fetch(`/sandboxctl/v1/sandboxes${path}`, { ...options, headers });
  if (reply.ok) return reply;
  if (reply.status === 401 || (reply.status === 403 && !path)) {
    useKey("");
    throw new Error("That is not the operator's key.");
  }
  throw new Error((await reply.json()).message);
}

async function call(method, path, body) {
  const reply = await send(path, { method, body: body && JSON.stringify(body) });
  return reply.status === 204 ? null : reply.json();
}

// A reply for a sandbox that is no longer shown is dropped.
async function ask(method, route, body) {
  const name = chosen;
  const reply = await call(method, `/${name}${route}`, body);
  if (name !== chosen) throw new DOMException("another sandbox is shown", "AbortError");
  return reply;
}

const subject = () => sandboxes.find((one) => one.name === chosen);

async function showList() {
  ({ sandboxes } = await call("GET", ""));
  const item = (one) => {
    const link = button(one.name, () => choose(one.name));
    const metadata = Object.entries(one.metadata).map((pair) => pair.join("=").slice(0, 60));
    link.append(element("small", {}, one.saved_work || [one.state, one.key, ...metadata.slice(0, 3)].filter(Boolean).join(" · ")));
    link.ariaCurrent = one.name === chosen;
    return element("li", {}, link);
  };
  draw("sandboxes", [sandboxes, chosen], () => sandboxes.filter((one) => one.state !== "saved").map(item));
  draw("saved", [sandboxes, chosen], () => sandboxes.filter((one) => one.state === "saved").map(item));
  const one = subject();
  $("subject").hidden = !one;
  if (!one) return;
  $("name").textContent = one.name;
  $("facts").textContent = [one.state, one.image, timeOf(one.created * 1000)].join(" · ");
}

async function showChanges() {
  $("apply").disabled = $("merge").disabled = true;
  $("diff").replaceChildren();
  $("count").textContent = "It has no mount whose changes wait for a review.";
  if (!subject().folders.length) return;
  $("count").textContent = "Reading the changes…";
  const review = await ask("GET", "/review");
  reviewed = review.digest;
  $("diff").innerHTML = review.html;
  const files = $("diff").querySelectorAll("details").length;
  $("count").textContent = `${files} changed ${files === 1 ? "file" : "files"} in ${review.root.split("/").at(-1)}`;
  $("count").title = review.root;
  $("apply").disabled = !review.changes;
  $("merge").disabled = false;
}

async function showCheckpoints() {
  const { checkpoints } = await ask("GET", "/checkpoints");
  const rollBack = async (label) => {
    if (!confirm(`Return to ${label}? The sandbox's processes end.`)) return;
    const { undo } = await ask("POST", "/rollback", { label });
    tell(`It is back at ${label}. The checkpoint ${undo} has what was replaced.`);
    await showCheckpoints();
  };
  const line = (one) => row(one.label, timeOf(one.created * 1000), button("Roll back", () => rollBack(one.label)));
  draw("checkpoint-rows", [chosen, checkpoints], () => checkpoints.toReversed().map(line));
}

// The entry has the command that would lift the denial, whose words are quoted for a shell.
function allowance(entry) {
  const words = (entry.command ?? "").split(" ").slice(3).map((word) => word.replaceAll("'", ""));
  const request = { hosts: [], methods: [], paths: [] };
  while (words.length) {
    const word = words.shift();
    if (word === "--protocol") request.protocol = words.shift();
    else if (word === "--method" || word === "--path") request[`${word.slice(2)}s`].push(words.shift());
    else request.hosts.push(word);
  }
  return request;
}

async function showAudit() {
  const hasPolicy = subject().has_policy;
  $("no-policy").hidden = hasPolicy;
  const { entries } = hasPolicy ? await ask("GET", "/audit") : { entries: [] };
  const line = (entry) => {
    const request = allowance(entry);
    const allowed = [...request.methods, request.protocol, request.hosts[0] + request.paths.join("")].filter(Boolean).join(" ");
    const allow = async () => {
      await ask("POST", "/allow", request);
      tell(`Allowed ${allowed}.`);
      await showAudit();
    };
    const event = element("span", { className: entry.event === "denied" ? "denied" : "" }, entry.event);
    return row(timeOf(entry.time), event, entry.subject, request.hosts.length ? button(`Allow ${allowed}`, allow) : "");
  };
  draw("audit-rows", [chosen, entries], () => entries.toReversed().map(line));
}

async function* messagesOf(reply) {
  const reader = reply.body.getReader();
  for (let unread = new Uint8Array(); ; ) {
    const end = unread.length < 5 ? 5 : 5 + new DataView(unread.buffer, unread.byteOffset).getUint32(1);
    if (end > 1 << 24) throw new Error("The sandbox has sent a message that is too large.");
    if (unread.length >= end) {
      yield JSON.parse(new TextDecoder().decode(unread.subarray(5, end)));
      unread = unread.subarray(end);
      continue;
    }
    const { done, value } = await reader.read();
    if (done) return;
    unread = new Uint8Array(await new Blob([unread, value]).arrayBuffer());
  }
}

function envelope(message) {
  const json = new TextEncoder().encode(JSON.stringify(message));
  const header = new DataView(new ArrayBuffer(5));
  header.setUint32(1, json.length);
  return new Blob([header, json]);
}

function fittingSize() {
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = "14px monospace";
  const cols = Math.floor(($("terminal").clientWidth - 36) / ruler.measureText("W").width);
  return { cols: Math.max(cols, 20), rows: Math.max(Math.floor((innerHeight - 190) / 17), 8) };
}

function closeTerminal() {
  terminal?.closing.abort();
  terminal?.screen.dispose();
  terminal = null;
  $("terminal").replaceChildren();
}

// The shell ends with its stream, and so with this page.
async function showTerminal() {
  if (terminal && !terminal.hasEnded) return terminal.screen.focus();
  closeTerminal();
  const size = fittingSize();
  const screen = new Terminal({ ...size, fontFamily: "monospace", fontSize: 14 });
  const own = (terminal = { screen, closing: new AbortController(), hasEnded: false });
  const route = `/${chosen}/process`;
  let started;
  let queue = new Promise((resolve) => (started = resolve));
  const enqueue = (method, message) => {
    queue = queue.then(async (pid) => {
      if (!own.hasEnded) await reporting(() => call("POST", `${route}/${method}`, { process: { pid }, ...message }))();
      return pid;
    });
  };
  const type = (text) => {
    const bytes = Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte));
    enqueue("SendInput", { input: { pty: btoa(bytes.join("")) } });
  };
  screen.open($("terminal"));
  screen.focus();
  if (screen.onData) screen.onData(type);
  else screen.on("data", type);
  own.fit = () => {
    const wanted = fittingSize();
    screen.resize(wanted.cols, wanted.rows);
    enqueue("Update", { pty: { size: wanted } });
  };
  const process = { cmd: "bash", args: ["-i", "-l"], envs: { TERM: "xterm-256color" } };
  const decoder = new TextDecoder();
  try {
    const reply = await send(`${route}/Start`, {
      method: "POST",
      headers: { "Content-Type": "application/connect+json" },
      body: envelope({ process, pty: { size }, endsWithStream: true }),
      signal: own.closing.signal,
    });
    for await (const { event, error } of messagesOf(reply)) {
      if (error) tell(error.message, true);
      if (event?.start) started(event.start.pid);
      const bytes = Uint8Array.from(atob(event?.data?.pty ?? ""), (letter) => letter.charCodeAt(0));
      screen.write(decoder.decode(bytes, { stream: true }));
    }
  } finally {
    own.hasEnded = true;
    if (terminal === own) screen.write("\r\n[The shell has ended. Click Terminal for another.]\r\n");
  }
}

const views = { changes: showChanges, checkpoints: showCheckpoints, terminal: showTerminal, audit: showAudit };

async function showTab(name) {
  tab = name;
  for (const one of document.querySelectorAll("[role=tab]")) {
    one.ariaSelected = one.value === name;
    $(one.value).hidden = one.value !== name;
  }
  if (subject()) await views[name]();
}

async function choose(name) {
  chosen = name;
  tell("");
  closeTerminal();
  await showList();
  await showTab("changes");
}

// Saved work goes once all of it has landed.
async function land(route, describe) {
  tell(describe(await ask("POST", route, { digest: reviewed })));
  await showList();
  await showTab(tab);
}

async function refresh() {
  if (!storedKey() || document.hidden) return;
  await showList();
  if (subject() && (tab === "audit" || tab === "checkpoints")) await views[tab]();
}

async function refreshForever() {
  await reporting(refresh)();
  setTimeout(refreshForever, 2000);
}

function useKey(key) {
  sessionStorage.setItem("operator", key);
  $("login").hidden = Boolean(key);
  document.querySelector("nav").hidden = !key;
  if (!key) $("subject").hidden = true;
}

for (const one of document.querySelectorAll("[role=tab]")) {
  one.onclick = reporting(() => {
    tell("");
    return showTab(one.value);
  });
}
$("refresh").onclick = reporting(showChanges);
$("apply").onclick = reporting(() => land("/apply", (diff) => `The changes are now in ${diff.root}.`));
$("merge").onclick = reporting(() =>
  land("/merge", ({ merged }) => (merged.length ? `Merged into ${merged[0].ref}.` : "There was no commit. Any changes are applied.")),
);
$("discard").onclick = reporting(async () => {
  if (!confirm(`End ${chosen}, and drop all of its unapplied work?`)) return;
  await ask("DELETE", "");
  await choose(null);
});
$("take").onsubmit = reporting(async () => {
  await ask("POST", "/checkpoints", { label: $("label").value });
  $("label").value = "";
  await showCheckpoints();
});
$("login").onsubmit = reporting(async () => {
  useKey($("key").value.trim());
  await choose(null);
});
addEventListener("resize", () => tab === "terminal" && terminal?.fit());

// The key comes in the fragment, which a browser never sends, and must not stay in the history.
useKey(new URLSearchParams(location.hash.slice(1)).get("key") ?? storedKey());
history.replaceState(null, "", "/");
refreshForever();
