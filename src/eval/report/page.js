"use strict";
// Every string becomes a text node, since a sandbox may have written it.

const byId = (id) => document.getElementById(id);
const { statistics, jobs, trials } = JSON.parse(byId("summary").textContent);
trials.forEach((trial, index) => (trial.index = index));

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function draw(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const row = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, ...[cell].flat())));
const fixed = (number, digits = 3) => (number === null ? "-" : number.toFixed(digits));
const whole = (number) => number.toLocaleString("en");
const compact = (number) => number.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const interval = ({ low, high }, digits) => (low === null ? "-" : `${fixed(low, digits)} to ${fixed(high, digits)}`);
const dollars = (cost) => (cost === null ? "-" : `$${cost.toFixed(cost < 1 ? 4 : 2)}`);
const tokens = (usage) => (usage.requests ? `${compact(usage.input_tokens)} in, ${compact(usage.output_tokens)} out` : "-");

function fillTable(id, heading, rows) {
  const body = make("tbody", {});
  for (const cells of rows) body.append(row("td", cells));
  byId(id).replaceChildren(...(rows.length ? [make("thead", {}, row("th", heading)), body] : []));
}

function showStatistics() {
  byId("about").textContent = `${jobs.join(", ")}: ${whole(trials.length)} trials, by "${statistics.reward}". ` +
    "Intervals are at 95%, with the tasks as the sample.";
  const most = Math.min(...statistics.agents.map((agent) => agent.pass_at.length));
  const ks = [...new Set([1, most])].filter((k) => k >= 1 && k <= most && k < Infinity);
  fillTable("agents", ["Agent", "Mean", "Interval", ...ks.map((k) => `pass@${k}`), "Trials", "Tokens", "Cost", "Errors"],
    statistics.agents.map((agent) => [
      agent.label, fixed(agent.reward.mean), interval(agent.reward), ...ks.map((k) => fixed(agent.pass_at[k - 1])),
      whole(agent.trials) + (agent.left_out ? `, ${agent.left_out} left out` : "") +
        (agent.pending ? `, ${agent.pending} to come` : ""),
      tokens(agent.usage), dollars(agent.usage.cost),
      Object.entries(agent.errors).map(([kind, count]) => make("div", {}, `${count} ${kind}`)),
    ]));
  fillTable("comparisons", ["Paired by task", "Against", "Difference", "Interval", "p", "Better", "Worse", "Level"],
    statistics.comparisons.map((one) => [
      one.other + (one.changed_tasks ? ` (without ${one.changed_tasks} changed tasks)` : ""), one.baseline,
      fixed(one.difference.mean), interval(one.difference),
      one.p_value === null ? "-" : one.p_value.toPrecision(2), one.wins, one.losses, one.ties,
    ]));
}

function histogram(title, values, least, most) {
  const [width, height, bins] = [340, 90, 20];
  const low = values.reduce((a, b) => Math.min(a, b), least);
  const high = values.reduce((a, b) => Math.max(a, b), most);
  const step = (high - low) / bins;
  const counts = Array(bins).fill(0);
  for (const value of values) counts[Math.min(bins - 1, Math.floor((value - low) / step))] += 1;
  const tallest = Math.max(1, ...counts);
  const bars = counts.map((count, bin) => {
    const size = count && Math.max(1, (count / tallest) * height);
    return draw("rect", { x: (bin * width) / bins, y: height - size, width: width / bins - 1, height: size },
      draw("title", {}, `${compact(low + bin * step)} to ${compact(low + (bin + 1) * step)}: ${count} trials`));
  });
  const labels = ["start", "middle", "end"].map((anchor, at) =>
    draw("text", { x: (at * width) / 2, y: height + 14, "text-anchor": anchor }, compact(low + (at * (high - low)) / 2)));
  return make("figure", {}, make("figcaption", {}, `Trials by ${title} (tallest bar: ${whole(Math.max(...counts))})`),
    draw("svg", { viewBox: `0 0 ${width} ${height + 18}`, role: "img", "aria-label": title },
      ...bars, draw("line", { x1: 0, x2: width, y1: height, y2: height }), ...labels));
}

function cellOf(trial) {
  const { reward, error } = trial;
  const kind = reward === null ? "out" : reward >= 1 ? "pass" : reward > 0 ? "part" : "fail";
  const title = `attempt ${trial.attempt}: ${reward ?? "left out"} ${error}`;
  return make("button", { className: `cell ${kind} ${error && "error"}`, title, onclick: () => openTrial(trial) });
}

function showGrid(shown, entries) {
  const tasks = new Map();
  for (const trial of shown) {
    if (!tasks.has(trial.task)) tasks.set(trial.task, statistics.agents.map(() => []));
    tasks.get(trial.task)[trial.entry].push(cellOf(trial));
  }
  const meanOf = (entry, task) => {
    const own = statistics.agents[entry].tasks;
    if (!Object.hasOwn(own, task)) return "";
    const range = own[task].low === null ? "" : ` (${interval(own[task], 2)})`;
    return make("span", { className: "mean muted" }, fixed(own[task].mean, 2) + range);
  };
  fillTable("grid", ["Task", ...entries.map((entry) => statistics.agents[entry].label)],
    [...tasks.keys()].sort().map((task) => [task, ...entries.map((entry) => [...tasks.get(task)[entry], meanOf(entry, task)])]));
}

function applyFilters() {
  const [text, agent, outcome] = ["task", "agent", "outcome"].map((id) => byId(id).value);
  const entries = agent === "" ? [...statistics.agents.keys()] : [Number(agent)];
  const fits = (trial) =>
    ({ "": true, pass: trial.reward >= 1, fail: trial.reward !== null && trial.reward < 1, error: trial.error })[outcome] ??
    trial.error === outcome;
  const shown = trials.filter((trial) =>
    entries.includes(trial.entry) && trial.task.toLowerCase().includes(text.toLowerCase()) && fits(trial));
  byId("count").textContent = `${whole(shown.length)} of ${whole(trials.length)} trials`;
  byId("plots").replaceChildren(
    histogram("reward", shown.map((trial) => trial.reward).filter((reward) => reward !== null), 0, 1),
    histogram("seconds", shown.map((trial) => trial.ms / 1000), 0, 1),
    histogram("tokens", shown.map((trial) => trial.tokens), 0, 100));
  showGrid(shown, entries);
}

function stepOf(step, index) {
  const counts = step.input && `${step.input} in, ${step.output} out`;
  const title = [`${index + 1}. ${step.source}`, step.model, counts].filter(Boolean).join(" · ");
  return make("details", { open: step.source !== "system" }, make("summary", { className: "muted" }, title),
    ...step.parts.map((part) => make("pre", { className: part.kind }, part.text)));
}

function openTrial(trial) {
  const { result, folder, steps, logs, is_cut } = JSON.parse(byId(`trial-${trial.index}`).textContent);
  const rewards = Object.entries(result.rewards ?? {}).map(([key, value]) => `${key} ${value}`).join(", ");
  const facts = [statistics.agents[trial.entry].label, rewards + (rewards && !result.reward_valid ? " (not valid)" : ""),
    `${fixed(trial.ms / 1000, 1)} s`, tokens(result.usage), dollars(result.usage.cost), folder];
  const details = byId("details");
  details.replaceChildren(make("h2", {}, `${trial.task}, attempt ${trial.attempt}`),
    make("p", { className: "muted" }, facts.filter((fact) => fact && fact !== "-").join(" · ")));
  if (result.error) details.append(make("pre", { className: "log" }, `${result.error.type}: ${result.error.message}`));
  if (steps.length) details.append(make("h3", {}, "Trajectory"));
  steps.forEach((step, index) => details.append(stepOf(step, index)));
  if (is_cut) details.append(make("p", { className: "muted" }, "The rest is in the trial's trajectory.json."));
  for (const log of logs) details.append(make("h3", {}, log.name), make("pre", { className: "log" }, log.text));
  byId("trial").showModal();
}

statistics.agents.forEach((agent, value) => byId("agent").append(make("option", { value }, agent.label)));
for (const value of new Set(trials.map((trial) => trial.error).filter(Boolean))) {
  byId("outcome").append(make("option", { value }, value));
}
byId("filters").oninput = applyFilters;
byId("filters").onsubmit = (event) => event.preventDefault();
showStatistics();
applyFilters();
