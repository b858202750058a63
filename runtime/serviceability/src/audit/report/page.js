// Draws the report. The program's names become text nodes and nothing else, and each table draws one page of its rows.

/**
 * @typedef {{route: string, denied: boolean, count: number, source: ?string, stack: string[]}} Writes
 * @typedef {{class: string, name: string, source: ?string, denied: ?string, folds: number, folded_into: string[],
 *            invalidations: number, writes: Writes[]}} Field
 * @typedef {{kind: string, name: string, site: string, reason: string, advice: string, compiled: string[],
 *            denied: ?string, in_jdk: boolean, folded_elsewhere: boolean}} Miss
 * @typedef {{time_ms: number, field: string, cause: string, writer: ?string, discarded: string[]}} Invalidation
 * @typedef {{program: string, uptime_ms: number, folding: boolean, verifying: boolean, fields: Field[],
 *            not_folded: Miss[], invalidations: Invalidation[], invalidations_omitted: number}} Report
 * @typedef {Node | string} Content
 */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string | number} key What it sorts by.
 * @property {(row: Row) => Content | Content[]} draw
 * @property {"number" | "narrow"} [style]
 */

/**
 * @template Row
 * @typedef {object} Listing
 * @property {string} id That of its section.
 * @property {Row[]} rows
 * @property {Column<Row>[]} columns
 * @property {number} sortedBy The index of a column.
 * @property {boolean} [descending]
 * @property {(row: Row) => (?string)[]} words What the filter searches.
 * @property {string} empty What it means that there are no rows.
 * @property {Record<string, (row: Row) => boolean>} [optional] By the id of a checkbox, the rows that it shows.
 * @property {(row: Row) => boolean} [isShown]
 * @property {{key: (row: Row) => string, heading: (rows: Row[]) => Content[]}} [group]
 * @property {(rows: Row[]) => void} [onFilter] Gets the rows that pass the filter and the checkboxes.
 */

const PAGE_SIZE = 20;
const BINS = 80;

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const inputById = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (byId(id));

/** @type {Report} */
const report = JSON.parse(byId("report").textContent ?? "");
const filter = inputById("filter");

/** @type {(tag: string, className: string, ...children: Content[]) => HTMLElement} */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), className ? { className } : {});
  made.append(...children);
  return made;
}

/** @type {(label: string, onclick: () => void) => HTMLElement} */
const button = (label, onclick) => Object.assign(element("button", "", label), { onclick });
const tag = (/** @type {string} */ text, isAlert = false) => element("span", isAlert ? "tag alert" : "tag", text);
const number = new Intl.NumberFormat("en").format;
const counted = (/** @type {number} */ n, /** @type {string} */ noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const seconds = (/** @type {number} */ ms) => `${(ms / 1000).toFixed(3)} s`;
const sum = (/** @type {number[]} */ numbers) => numbers.reduce((a, b) => a + b, 0);
const compare = (/** @type {string | number} */ a, /** @type {string | number} */ b) => (a < b ? -1 : a > b ? 1 : 0);

/** A qualified name, with its package dimmed and a chance to break the line after each part. */
function code(/** @type {string} */ name) {
  const [prefix = ""] = name.match(/^(?:[a-z_][a-z0-9_]*\.)+(?=[^.(]+\.)/) ?? [];
  const parts = (/** @type {string} */ text) => text.split(/(?<=\.)(?![^(]*\)$)|(?=\()/).flatMap((part) => [part, element("wbr", "")]);
  return element("code", "", element("span", "dim", ...parts(prefix)), ...parts(name.slice(prefix.length)));
}

/** The first name, which opens to show the others. */
function names(/** @type {string[]} */ [first = "", ...others], noun = "other") {
  if (others.length === 0) return code(first);
  const summary = element("summary", "", code(first), " ", element("span", "dim", `+ ${counted(others.length, noun)}`));
  const [details, list] = [element("details", "", summary), element("ul", "")];
  const fill = () => others.forEach((name) => list.append(element("li", "", code(name))));
  details.addEventListener("toggle", fill, { once: true });
  details.append(list);
  return details;
}

/** A jar, folder or module by the last part of its URL. */
function shortSource(/** @type {?string} */ source) {
  return source?.replace(/!?\/+$/, "").split("/").pop() || "unknown";
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string} key
 */
function groupBy(rows, key) {
  /** @type {Map<string, Row[]>} */
  const groups = new Map();
  for (const row of rows) groups.get(key(row))?.push(row) ?? groups.set(key(row), [row]);
  return groups;
}

/**
 * Adds a table that sorts, filters and turns pages to a section.
 * @template Row
 * @param {Listing<Row>} listing
 * @returns {() => void} Chooses the rows again.
 */
function addTable({ id, rows, columns, sortedBy, descending = false, words, empty, optional = {}, isShown, group, onFilter }) {
  const entries = rows.map((row) => ({ row, text: "" }));
  const textOf = (/** @type {typeof entries[0]} */ entry) => (entry.text ||= words(entry.row).join("\n").toLowerCase());
  /** @type {Row[]} */
  let shown = [];
  /** @type {Map<string, Row[]>} */
  let groups = new Map();
  let first = 0;

  const headings = columns.map(({ title, style = "" }, index) => {
    const choose = () => {
      descending = index === sortedBy ? !descending : style === "number";
      sortedBy = index;
      sort();
    };
    return element("th", style, button(title, choose));
  });
  const [body, status] = [element("tbody", ""), Object.assign(element("span", ""), { role: "status" })];
  const table = element("div", "scroll", element("table", "", element("thead", "", element("tr", "", ...headings)), body));
  const hasPage = (/** @type {number} */ step) => shown[first + step] !== undefined;
  const turners = [-PAGE_SIZE, PAGE_SIZE].map((step) => {
    const turn = () => hasPage(step) && draw(first + step);
    return { step, control: button(step < 0 ? "Previous" : "Next", turn) };
  });
  byId(id).append(table, element("div", "pager", status, ...turners.map(({ control }) => control)));

  function draw(/** @type {number} */ start) {
    first = start;
    const page = shown.slice(first, first + PAGE_SIZE);
    body.replaceChildren();
    for (const [key, members] of groupBy(page, group?.key ?? (() => ""))) {
      if (group) {
        const heading = element("th", "", ...group.heading(groups.get(key) ?? []));
        body.append(element("tr", "", Object.assign(heading, { colSpan: columns.length })));
      }
      for (const row of members) {
        const cells = columns.map(({ key, draw, style = "" }) =>
          element("td", style, ...[draw(row)].flat()));
        body.append(element("tr", "", ...cells));
      }
    }
    table.hidden = page.length === 0;
    const range = `${number(first + 1)}–${number(first + page.length)} of ${number(shown.length)}`;
    status.textContent = page.length > 0 ? range : rows.length > 0 ? "Nothing matches." : empty;
    for (const { step, control } of turners) {
      // A disabled button would lose the keyboard's focus.
      control.ariaDisabled = String(!hasPage(step));
      control.hidden = shown.length <= PAGE_SIZE;
    }
  }

  function select() {
    const terms = filter.value.toLowerCase().match(/\S+/g) ?? [];
    let matching = entries.filter((entry) => terms.every((term) => textOf(entry).includes(term))).map(({ row }) => row);
    for (const [box, isOptional] of Object.entries(optional)) {
      const others = matching.filter((row) => !isOptional(row));
      inputById(box).nextElementSibling?.replaceChildren(number(matching.length - others.length));
      if (!inputById(box).checked) matching = others;
    }
    onFilter?.(matching);
    shown = isShown ? matching.filter(isShown) : matching;
    if (group) {
      groups = groupBy(shown, group.key);
      shown = [...groups.values()].flat();
    }
    byId(`${id}-count`).textContent = number(shown.length);
    draw(0);
  }

  function sort() {
    const { key } = columns[sortedBy];
    entries.sort((a, b) => compare(key(a.row), key(b.row)) * (descending ? -1 : 1));
    headings.forEach((th, index) => (th.ariaSort = index !== sortedBy ? null : descending ? "descending" : "ascending"));
    select();
  }

  [filter, ...Object.keys(optional).map(inputById)].forEach((input) => input.addEventListener("input", select));
  sort();
  return select;
}

const fields = report.fields.map((field) => ({
  ...field,
  fullName: `${field.class}.${field.name}`,
  jar: shortSource(field.source),
  isJdk: field.source?.startsWith("jrt:") ?? false,
}));
const folded = fields.filter((field) => field.folds > 0);
const writes = fields.flatMap((field) => field.writes.map((writes) => ({ ...writes, field })));

function addWriters() {
  addTable({
    id: "writes",
    rows: writes,
    columns: [
      { title: "Field", key: (row) => row.field.fullName, draw: (row) => code(row.field.fullName) },
      { title: "Writer", key: (row) => row.stack[0] ?? "", draw: (row) => (row.stack.length > 0 ? names(row.stack, "caller") : "native code") },
      { title: "Route", style: "narrow", key: (row) => row.route, draw: (row) => [tag(row.route), row.denied ? tag("denied", true) : ""] },
      { title: "Writes", style: "number", key: (row) => row.count, draw: (row) => number(row.count) },
    ],
    sortedBy: 3,
    descending: true,
    words: (row) => [row.field.fullName, row.route, row.denied ? "denied" : "", row.source, ...row.stack],
    empty: report.verifying ? "No write was reported." : "Writes were not watched. Run with -XX:+VerifyConstantFields.",
    group: {
      key: (row) => row.source ?? "",
      heading(rows) {
        const total = counted(sum(rows.map((row) => row.count)), "write");
        const targets = counted(new Set(rows.map((row) => row.field)).size, "field");
        const [{ source }] = rows;
        return [shortSource(source), element("span", "dim", `${total} to ${targets}`), element("span", "dim", source ?? "")];
      },
    },
  });
}

function addInvalidations() {
  const duration = Math.max(report.uptime_ms + 1, ...report.invalidations.map((row) => row.time_ms + 1));
  const binOf = (/** @type {Invalidation} */ row) => String(Math.floor((row.time_ms / duration) * BINS));
  const bars = new Map([...groupBy(report.invalidations, binOf).keys()].map((bin) => [bin, button("", () => choose(bin))]));
  /** @type {?string} */
  let chosen = null;

  function choose(/** @type {string} */ bin) {
    chosen = chosen === bin ? null : bin;
    select();
  }

  function drawBars(/** @type {Invalidation[]} */ rows) {
    const bins = groupBy(rows, binOf);
    const tallest = Math.max(...[...bins.values()].map((bin) => bin.length));
    if (chosen !== null && !bins.has(chosen)) chosen = null;
    for (const [bin, bar] of bars) {
      const count = bins.get(bin)?.length ?? 0;
      const [from, to] = [+bin, +bin + 1].map((edge) => seconds((edge * duration) / BINS));
      const label = `${counted(count, "invalidation")} from ${from} to ${to}`;
      Object.assign(bar, { hidden: count === 0, title: label, ariaLabel: label, ariaPressed: String(bin === chosen) });
      Object.assign(bar.style, { gridColumn: +bin + 1, height: `${(100 * count) / tallest}%` });
    }
  }

  byId("timeline").hidden = bars.size === 0;
  byId("bins").style.gridTemplateColumns = `repeat(${BINS}, 1fr)`;
  byId("bins").append(...bars.values());
  byId("axis").append(...[0, 1, 2, 3, 4].map((tick) => element("span", "", seconds((tick * report.uptime_ms) / 4))));
  if (report.invalidations_omitted > 0) {
    byId("omitted").textContent = `The last ${number(report.invalidations_omitted)} are not listed.`;
  }
  const select = addTable({
    id: "invalidations",
    rows: report.invalidations,
    columns: [
      { title: "Time", style: "number", key: (row) => row.time_ms, draw: (row) => seconds(row.time_ms) },
      { title: "Field", key: (row) => row.field, draw: (row) => code(row.field) },
      { title: "Cause", key: (row) => row.writer ?? row.cause, draw: (row) => (row.writer ? code(row.writer) : tag(row.cause)) },
      { title: "Discarded", key: (row) => row.discarded[0], draw: (row) => names(row.discarded) },
    ],
    sortedBy: 0,
    words: (row) => [row.field, row.cause, row.writer, ...row.discarded],
    empty: "No code was discarded.",
    isShown: (row) => chosen === null || binOf(row) === chosen,
    onFilter: drawBars,
  });
}

function addFolded() {
  inputById("folded-jdk").checked = folded.every((field) => field.isJdk);
  addTable({
    id: "folded",
    rows: folded,
    columns: [
      { title: "Field", key: (row) => row.fullName, draw: (row) => [code(row.fullName), " ", row.denied ? tag("later denied", true) : ""] },
      { title: "Into", key: (row) => row.folded_into[0], draw: (row) => names(row.folded_into) },
      { title: "From", style: "narrow", key: (row) => row.jar, draw: (row) => element("small", "", row.jar) },
      { title: "Compilations", style: "number", key: (row) => row.folds, draw: (row) => number(row.folds) },
      { title: "Invalidations", style: "number", key: (row) => row.invalidations, draw: (row) => number(row.invalidations) },
    ],
    sortedBy: 3,
    descending: true,
    words: (row) => [row.fullName, row.source, row.denied && "denied", ...row.folded_into],
    empty: "No compiled code used a final field.",
    optional: { "folded-jdk": (row) => row.isJdk },
  });
}

function addMissed() {
  // A denied field is listed even if no hot code has read it since.
  const listed = new Set(report.not_folded.filter((row) => row.reason === "denied").map((row) => row.name));
  const unread = fields.filter((field) => field.denied && !listed.has(field.fullName));
  const denial = { kind: "field", site: "", reason: "denied", advice: "", compiled: [], folded_elsewhere: false };
  const rows = report.not_folded.concat(unread.map((it) => ({ ...denial, name: it.fullName, denied: it.denied, in_jdk: it.isJdk })));
  addTable({
    id: "missed",
    rows,
    columns: [
      { title: "What", key: (row) => row.name, draw: (row) => [row.kind === "field" ? "" : tag(row.kind), code(row.name)] },
      { title: "Why", style: "narrow", key: (row) => row.reason, draw: (row) => [tag(row.reason, true), element("div", "dim", row.denied ?? "")] },
      { title: "Where", key: (row) => row.site, draw: (row) => code(row.site) },
      { title: "Compiled into", key: (row) => row.compiled[0] ?? "", draw: (row) => names(row.compiled) },
    ],
    sortedBy: 1,
    words: (row) => [row.kind, row.name, row.reason, row.denied, row.site, ...row.compiled],
    empty: "Nothing hot was left unfolded.",
    optional: { "missed-jdk": (row) => row.in_jdk, elsewhere: (row) => row.folded_elsewhere && row.reason !== "denied" },
    onFilter(shown) {
      const reasons = groupBy(shown.filter((row) => row.advice), (row) => row.reason);
      const explain = (/** @type {Miss[]} */ [{ reason, advice }]) => [element("dt", "", tag(reason, true)), element("dd", "", `${advice}.`)];
      byId("advice").replaceChildren(...[...reasons.values()].flatMap(explain));
    },
  });
}

document.title = `Constant fields: ${report.program}`;
byId("program").textContent = report.program;
byId("summary").textContent =
  `In ${seconds(report.uptime_ms)}, rjvm folded ${counted(folded.length, "field")}, ` +
  `saw ${counted(sum(writes.map((row) => row.count)), "write")} to final fields, and discarded code ` +
  `${counted(report.invalidations.length + report.invalidations_omitted, "time")}.` +
  (report.folding ? "" : " Without -XX:+FoldConstantFields, only the finals that HotSpot trusts are folded.");
addWriters();
addInvalidations();
addFolded();
addMissed();
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== filter) {
    event.preventDefault();
    filter.focus();
  }
});
