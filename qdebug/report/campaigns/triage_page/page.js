"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const VERDICTS = Object.keys(data.meanings);
const PAGE = 100;
const FIELDS = ["search", "status", "sdk", "relation", "flagged"];
const state = { verdict: null, group: null, matches: [], shown: 0 };

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en-US");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const anchor = (record) => `#${encodeURIComponent(record.id.toWellFormed())}`;
const sentence = (text) => text[0].toUpperCase() + text.slice(1) + ".";

// Strings become text nodes: nothing from a record is ever parsed as markup.
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of children.flat(2)) if (child) node.append(child);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function button(name, action, ...children) {
  const node = el(`button${name}`, ...children);
  node.type = "button";
  node.addEventListener("click", () => action(node));
  return node;
}

const badge = (word) => el(`span.badge.${word}`, word);

function press(selector, chosen) {
  for (const node of document.querySelectorAll(selector)) node.setAttribute("aria-pressed", node === chosen);
}

// Histograms

function axisStep(peak) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(peak / 4, 1)));
  return unit * [1, 2, 5, 10].find((factor) => unit * factor * 4 >= peak);
}

function plot(labels, series) {
  const [left, top, height] = [52, 8, 150];
  const slot = Math.max(30, Math.min(76, 760 / labels.length));
  const upright = labels[0].length * 6.6 > slot - 4;
  const peak = Math.max(1, ...series.flatMap((each) => each.values));
  const step = axisStep(peak);
  const ceiling = Math.ceil(peak / step) * step;
  const y = (value) => top + height * (1 - value / ceiling);
  const width = left + slot * labels.length;
  const chart = shape("svg", { width, height: top + height + (upright ? labels[0].length * 6.6 + 10 : 20), role: "img" });
  chart.setAttribute("aria-label", "Expected against recorded shots for each outcome");
  for (let value = 0; value <= ceiling; value += step) {
    chart.append(shape("line", { x1: left, x2: width, y1: y(value), y2: y(value) }));
    chart.append(shape("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, number(value)));
  }
  const thickness = (slot * 0.76) / series.length;
  labels.forEach((bits, k) => {
    const tip = [bits, ...series.map((each) => `${each.title}: ${number(each.values[k])}`)].join("\n");
    const group = shape("g", { transform: `translate(${left + slot * k})` }, shape("title", {}, tip));
    series.forEach((each, place) => {
      const size = each.values[k] ? Math.max(1, y(0) - y(each.values[k])) : 0;
      const x = slot * 0.12 + thickness * place;
      group.append(shape("rect", { class: each.name, x, y: y(0) - size, width: thickness - 1, height: size }));
    });
    const transform = upright ? `translate(${slot / 2 + 4} ${y(0) + 6}) rotate(-90)` : `translate(${slot / 2} ${y(0) + 15})`;
    group.append(shape("text", { transform, "text-anchor": upright ? "end" : "middle" }, bits));
    chart.append(group);
  });
  return chart;
}

function histogram(run, part) {
  const { bars, omitted } = run.histograms[part];
  const series = [
    { name: "expected", title: "Expected", values: bars.map((bar) => bar[1]) },
    { name: "recorded", title: "Recorded", values: bars.map((bar) => bar[2]) },
  ];
  if (run.suspect) series.push({ name: "explained", title: "Expected with the change", values: run.suspect.explained[part] });
  const caption = el(
    "figcaption",
    run.histograms.length > 1 && el("b", `Partition ${part + 1}`),
    series.map((each) => el("span", el(`i.${each.name}`), each.title)),
    el("span", omitted ? `(in shots; ${counted(omitted, "more outcome")} not drawn)` : "(in shots)"),
  );
  return el("figure", caption, el("div.plot", plot(bars.map((bar) => bar[0]), series)));
}

// One record

// An editor that shows this page follows these links itself, to the line.
function source(run, place) {
  if (!place) return null;
  const link = Object.assign(el("a.place", `${run.file}:${place.line}`), { href: `${run.url}#L${place.line}` });
  return el("pre.source", link, place.text);
}

function causes(run, faults) {
  const found = faults.map((fault) => el("div.cause.harness", el("p", sentence(fault.description)), source(run, fault.place)));
  if (!run.suspect) return found;
  const library = run.library && run.suspect.gates.length > 0 && ` The program takes its gates from ${run.library}.`;
  const claim = el("p", "The counts fit ", el("b", run.suspect.description), ".", library);
  const rivals = run.rivals.length > 0 && el("p.muted", `They also fit: ${run.rivals.join("; ")}.`);
  return [el("div.cause.platform", claim, run.suspect.places.map((place) => source(run, place)), rivals), ...found];
}

function runView(record, run) {
  const faults = record.faults.filter((fault) => fault.run === run.name);
  const summary = el("summary", el("code", run.name), badge(run.status), el("span.muted", run.evidence));
  const body = el(
    "div.body",
    causes(run, faults),
    run.exception && el("pre.exception", run.exception),
    run.histograms.map((_, part) => histogram(run, part)),
    !run.exception && !run.histograms.length && el("p.muted", run.file),
  );
  const view = el("details.run", summary, body);
  const sought = state.group?.example !== undefined || record.verdict === "clean";
  view.open = run.status === "inconsistent" || faults.length > 0 || (sought && Boolean(run.exception));
  return view;
}

function commandView([purpose, line]) {
  const text = el("pre", line);
  const copy = async (node) => {
    getSelection().selectAllChildren(text);
    await navigator.clipboard?.writeText(line).then(() => (node.textContent = "Copied"), () => {});
  };
  return [el("p.muted", sentence(purpose)), el("div.command", text, button("", copy, "Copy"))];
}

const damageView = (damage) =>
  el("div.what", el("code", damage.path + (damage.line ? `:${damage.line}` : "")), el("span.muted", damage.reason));

function showRecord(position) {
  press("#list .record", document.querySelector(`#list [data-position="${position}"]`));
  const record = data.records[position];
  byId("browser").hidden = !record;
  if (!record) return;
  const flags = record.flags.map((flag) => `${flag.name} (p = ${flag.p_value.toPrecision(2)})`);
  const facts = { Folder: record.folder, Relations: record.relations.join(", ") || "none known", Flags: flags.join(", ") || "none" };
  const runs = record.runs.map((run) => runView(record, run));
  if (runs.length && !runs.some((run) => run.open)) runs[0].open = true;
  const view = el(
    "div",
    el("div.title", el("h3", record.id), badge(record.verdict)),
    el("p", record.summary),
    el("dl", Object.entries(facts).map(([name, value]) => [el("dt", name), el("dd", value)])),
    record.damage.map((damage) => el("div.row.cause.unreadable", damageView(damage))),
    runs,
    record.commands.length > 0 && el("h4", "Open it"),
    record.commands.map(commandView),
  );
  byId("detail").replaceChildren(...view.children);
}

// The list and its filters

function searchText(record) {
  const runs = record.runs.flatMap((run) => [run.exception, run.suspect?.description]);
  const notes = [...record.faults.map((fault) => fault.description), ...record.damage.map((damage) => damage.reason)];
  return (record.text ??= [record.id, record.folder, ...record.relations, ...runs, ...notes].join("\n").toLowerCase());
}

function applyFilters(wanted) {
  const [search, status, sdk, relation, flagged] = FIELDS.map((id) => byId(id).value.trim());
  const notable = (run, record) => run.status !== "consistent" || record.faults.some((fault) => fault.run === run.name);
  const runMatches = (run, record) => (!sdk || run.sdk === sdk) && (status ? run.status === status : notable(run, record));
  const matches = (record) =>
    (!state.verdict || record.verdict === state.verdict) &&
    (!(status || sdk) || record.runs.some((run) => runMatches(run, record))) &&
    (!relation || record.relations.includes(relation)) &&
    (!flagged || record.flags.length > 0 === (flagged === "yes")) &&
    (!search || searchText(record).includes(search.toLowerCase()));
  state.matches = (state.group ? state.group.records : byVerdict).filter((position) => matches(data.records[position]));
  const within = state.group ? `, in: ${state.group.title ?? state.group.message}` : "";
  byId("matches").textContent = `${number(state.matches.length)} of ${counted(data.records.length, "record")}${within}`;
  state.shown = 0;
  byId("list").replaceChildren();
  showMore(Math.max(PAGE, state.matches.indexOf(wanted) + 1));
  showRecord(wanted ?? state.matches[0]);
}

function showMore(count) {
  const list = byId("list");
  list.querySelector(".more")?.remove();
  for (const position of state.matches.slice(state.shown, (state.shown += count))) {
    const record = data.records[position];
    const dots = record.runs.map((run) => Object.assign(el(`i.${run.status}`), { title: `${run.name}: ${run.status}` }));
    const choose = () => {
      history.replaceState(null, "", anchor(record));
      showRecord(position);
      if (byId("browser").getBoundingClientRect().top < 0) byId("browser").scrollIntoView();
    };
    const row = button(".row.record", choose, el("code", record.id.slice(0, 8)), el("span.dots", dots), badge(record.verdict));
    row.dataset.position = position;
    list.append(row);
  }
  const left = state.matches.length - state.shown;
  if (left > 0) list.append(button(".row.more.muted", () => showMore(5 * PAGE), `Show more (${number(left)} left)`));
}

function clearFilters() {
  for (const id of FIELDS) byId(id).value = "";
  state.verdict = state.group = null;
  press("#verdicts button, .group", null);
}

// A finding or a crash cluster: choosing it lists its records.
function groupRow(group, ...children) {
  const choose = (node) => {
    const again = state.group === group;
    clearFilters();
    state.group = again ? null : group;
    press(".group", again ? null : node);
    applyFilters();
    if (!again) byId("records").scrollIntoView();
  };
  return button(".row.group", choose, ...children);
}

// The page

function verdictCard(verdict) {
  const choose = (node) => {
    state.verdict = state.verdict === verdict ? null : verdict;
    state.group = null;
    press("#verdicts button, .group", state.verdict && node);
    applyFilters();
  };
  const count = data.records.filter((record) => record.verdict === verdict).length;
  return button(`.${verdict}`, choose, el("strong", number(count)), el("b", verdict), el("span.muted", data.meanings[verdict]));
}

function findingRow(finding) {
  const what = el("span.what", el("b", finding.title), finding.place && el("code.muted", finding.place.text));
  const missed = finding.unflagged > 0 && el("span.muted", `${number(finding.unflagged)} never flagged`);
  const amount = el("span.amount", el("b", counted(finding.records.length, "record")), missed);
  const steps = finding.reproducer.map(commandView);
  return [groupRow(finding, badge(finding.verdict), what, amount), steps.length > 0 && el("details.reproducer", el("summary", "Reproduce it"), steps)];
}

function clusterRow(cluster) {
  const tally = (counts) => Object.entries(counts).slice(0, 4).map(([name, count]) => `${name} ${number(count)}`).join(", ");
  const where = [tally(cluster.runs), tally(cluster.relations)].filter(Boolean).join(" · with ");
  const what = el("span.what", el("code", cluster.message), el("span.muted", where));
  return groupRow(cluster, what, el("span.amount", el("b", counted(cluster.count, "run"))));
}

function fillSection(id, rows) {
  byId(id).hidden = rows.length === 0;
  byId(id).append(el("div.rows", rows));
}

function fillSelect(id, values, label = (value) => value) {
  for (const value of [...new Set(values)].sort()) byId(id).append(new Option(label(value), value));
}

function followLink() {
  const linked = data.records.findIndex((record) => location.hash === anchor(record));
  clearFilters();
  applyFilters(linked < 0 ? undefined : linked);
  if (linked < 0) return;
  document.querySelector(`#list [data-position="${linked}"]`).scrollIntoView({ block: "center" });
  byId("records").scrollIntoView();
}

const rank = (position) => VERDICTS.indexOf(data.records[position].verdict);
const byVerdict = [...data.records.keys()].sort((a, b) => rank(a) - rank(b));
const allRuns = data.records.flatMap((record) => record.runs);

const size = `${counted(data.records.length, "record")} and ${counted(allRuns.length, "run")}`;
byId("scope").textContent = `${size} from ${data.folders.join(", ")} · qdebug ${data.version}`;
byId("verdicts").append(...VERDICTS.map(verdictCard));
fillSection("findings", data.findings.map(findingRow));
fillSection("crashes", data.clusters.map(clusterRow));
fillSection("damage", data.records.flatMap((record) => record.damage).map((damage) => el("div.row", damageView(damage))));
fillSelect("status", allRuns.map((run) => run.status), (status) => `With a run: ${status}`);
fillSelect("sdk", allRuns.map((run) => run.sdk), (sdk) => `Trouble in ${sdk}`);
fillSelect("relation", data.records.flatMap((record) => record.relations));
for (const id of FIELDS) byId(id).addEventListener("input", () => applyFilters());
byId("clear").addEventListener("click", () => {
  clearFilters();
  applyFilters();
});
byId("theme").addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
});
addEventListener("hashchange", followLink);
followLink();
