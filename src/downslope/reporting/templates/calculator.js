// The calculator: a field for each input, and the prediction with its range and its reasons.
// Users' text only ever becomes text nodes and properties, never markup.

const OPEN_FIELDS = 12; // any more are folded away
const MENU_LEVELS = 30; // a column with more is typed, with suggestions
const NARROW_LABEL = 15; // characters; a menu with longer ones gets a whole line
const BLANK = "(blank)";
const OTHER = "(other)";
const MAIN_REASONS = 8;
const MOST_PLACES = 12; // a figure that is rounded further from the decimal point is given with an exponent

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function control(input, field, place) {
  if (input.kind === "number") return [element("input", { type: "number", step: "any", placeholder: "unknown" })];
  if (input.kind === "date") return [element("input", { type: input.timed ? "datetime-local" : "date" })];
  const options = input.labels.map((label) => element("option", { value: label }, label));
  if (options.length <= MENU_LEVELS && !field.worded) {
    if (field.pooled) options.push(element("option", { value: OTHER }, OTHER));
    return [element("select", {}, element("option", { value: "" }, "unknown"), ...options)];
  }
  const box = element("input", { type: "text", placeholder: "unknown", autocomplete: "off" });
  box.setAttribute("list", `levels-${place}`);
  return [box, element("datalist", { id: `levels-${place}` }, ...options)];
}

// Where a blank has an effect of its own, such as having no garage, this tells it from unknown.
function blankTick({ title }, box) {
  const tick = element("input", { type: "checkbox", ariaLabel: `${title} is blank` });
  tick.addEventListener("input", () => (box.disabled = tick.checked));
  return tick;
}

// What the entry says: undefined for unknown, and "" for a blank.
const cellOf = ({ box, tick }) => (tick?.checked ? "" : box.value || undefined);

// Enough decimals to give the range's width two digits, and the prediction from three to seven.
function decimalsFor({ prediction, lower, upper }) {
  const magnitude = (value) => Math.floor(Math.log10(Math.abs(value) || 1));
  const size = magnitude(Math.max(Math.abs(prediction), upper - lower || 0));
  const digits = upper > lower ? size - magnitude(upper - lower) + 2 : 7;
  return Math.min(Math.max(digits, 3), 7) - 1 - size;
}

function amount(target, value, decimals, plus = "") {
  const rounded = Math.round(Math.abs(value) * 10 ** decimals) / 10 ** decimals;
  const places = Math.max(decimals, 0);
  const digits =
    Math.abs(decimals) > MOST_PLACES
      ? rounded.toExponential(2)
      : rounded.toLocaleString("en", { minimumFractionDigits: places, maximumFractionDigits: places });
  return `${rounded ? (value < 0 ? "−" : plus) : ""}${target.prefix}${digits}${target.suffix}`;
}

// Each of the table's columns with its share. One that is left for another to fix counts towards that other.
function sharesOf(outputs, entries) {
  const reasons = new Map();
  for (const entry of entries) {
    const { input, field } = entry;
    if (!reasons.has(input.source)) {
      reasons.set(input.source, { title: input.source, share: outputs[`effect:${input.source}`], texts: [], field });
    }
    const cell = cellOf(entry);
    if (cell !== undefined) reasons.get(input.source).texts.push(cell || BLANK);
  }
  for (const [source, reason] of [...reasons]) {
    const leader = reasons.get(reason.field.leader);
    if (!leader || leader === reason) continue;
    if (reason.field.joins_leader) {
      leader.title += `, ${reason.title}`;
      leader.texts.push(...reason.texts);
    } else if (leader.texts.length && !reason.texts.length) leader.leads = true;
    else continue;
    leader.share += reason.share;
    reasons.delete(source);
  }
  return [...reasons.values()];
}

function reasonRows(outputs, entries, written) {
  const row = (label, given, figure) =>
    element("tr", {}, element("td", {}, label, " ", element("small", {}, given)), element("td", { className: "n" }, figure));
  const given = ({ texts, share, leads }) => {
    if (texts.length) return texts.join(", ") + (leads ? ", and what it implies" : "");
    return written(share) === written(0) ? "unknown" : "unknown, so inferred";
  };
  const shares = sharesOf(outputs, entries);
  shares.sort((one, other) => Math.abs(other.share) - Math.abs(one.share));
  const rest = shares.length > MAIN_REASONS + 1 ? shares.splice(MAIN_REASONS) : [];
  const others = rest.reduce((sum, { share }) => sum + share, 0);
  return [
    row("An average row", "", written(outputs.base)),
    ...shares.map((reason) => row(reason.title, given(reason), written(reason.share, "+"))),
    ...(rest.length ? [row(`${rest.length} other columns`, "", written(others, "+"))] : []),
    row("Prediction", "", written(outputs.prediction)),
  ];
}

function noteOn({ input, field, box, keys }) {
  if (box.disabled || box.tagName === "SELECT") return "";
  const cell = readCell(input, box.value);
  if (box.validity.badInput) return `${input.name} is not a ${input.kind} as it stands, so it counts as unknown.`;
  if (input.kind === "text") {
    if (!cell || field.worded || keys.has(cell)) return "";
    return `${input.name}: the model has no level “${box.value}”, so it counts as ${field.pooled ? "a rare one" : "unknown"}.`;
  }
  const slack = input.kind === "date" ? 1 / 365 : 0;
  const outside = cell < input.low - slack || cell > input.high + slack;
  return outside ? `${input.name} lies outside what the model has seen (${field.seen}).` : "";
}

function showAnswer({ program, target }, entries) {
  const part = (id) => document.getElementById(id);
  const cells = entries.map((entry) => [entry.input.name, cellOf(entry)]).filter(([, cell]) => cell !== undefined);
  const outputs = calculate(program, Object.fromEntries(cells));
  const limits = (level) => ({ lower: outputs[`lower:${level}`], upper: outputs[`upper:${level}`] });
  const decimals = decimalsFor({ ...outputs, ...limits(program.level) });
  const written = (value, plus) => amount(target, value, decimals, plus);
  const known = Number.isFinite(outputs.prediction);
  part("price").textContent = known ? written(outputs.prediction) : "too large to hold";
  part("price").dataset.value = outputs.prediction;
  const { lower, upper } = limits(part("level").value);
  part("band").hidden = !(known && Number.isFinite(upper));
  part("range").textContent = `range: ${written(lower)} to ${written(upper)}`;
  part("reasons").replaceChildren(element("tbody", {}, ...(known ? reasonRows(outputs, entries, written) : [])));
  part("notes").replaceChildren(...entries.map(noteOn).filter(Boolean).map((note) => element("li", {}, note)));
}

function entryFor(input, field, place) {
  const [box, ...extras] = control(input, field, place);
  box.value = field.start;
  const tick = field.may_be_blank ? blankTick(field, box) : null;
  const hints = element("small", {}, element("span", {}, field.seen || "\xa0"));
  if (tick) hints.append(element("label", {}, tick, " blank"));
  const isWide = input.timed || extras.length || input.labels.some((label) => label.length > NARROW_LABEL);
  const holder = element("div", { className: isWide ? "wide" : "" }, element("label", {}, field.title, box, ...extras), hints);
  return { input, field, box, tick, holder, keys: new Set(input.labels.map((text) => levelKey(input, text))) };
}

// Two to a line, in their order. One that would be alone before a wide one takes its whole line.
function grid(holders) {
  let waiting = null;
  for (const holder of holders) {
    if (holder.className && waiting) waiting.className = "wide";
    waiting = holder.className || waiting ? null : holder;
  }
  return element("div", { className: "fields" }, ...holders);
}

function startCalculator(data) {
  const inputs = new Map(data.program.inputs.map((input) => [input.name, input]));
  const entries = data.fields.map((field, place) => entryFor(inputs.get(field.name), field, place));
  const form = document.getElementById("inputs");
  const holders = entries.map(({ holder }) => holder);
  const folded = holders.splice(OPEN_FIELDS);
  form.append(grid(holders));
  if (folded.length) {
    const summary = element("summary", {}, `${folded.length} more, which matter less`);
    form.append(element("details", {}, summary, grid(folded)));
  }
  const clear = element("button", { type: "button" }, "Make all unknown");
  clear.addEventListener("click", () => {
    for (const { box, tick } of entries) {
      Object.assign(box, { value: "", disabled: false });
      if (tick) tick.checked = false;
    }
    showAnswer(data, entries);
  });
  form.append(clear);
  form.addEventListener("input", () => showAnswer(data, entries));
  form.addEventListener("submit", (event) => event.preventDefault());
  const level = document.getElementById("level");
  level.append(...data.levels.map((value) => element("option", { value }, `${Math.round(100 * value)}%`)));
  level.value = data.program.level;
  level.addEventListener("input", () => showAnswer(data, entries));
  document.getElementById("target").textContent = data.target.name;
  showAnswer(data, entries);
  for (const part of document.querySelectorAll(".scripted")) part.hidden = false;
}

const modelData = document.getElementById("model");
if (modelData) startCalculator(JSON.parse(modelData.textContent));
