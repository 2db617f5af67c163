// The calculator: a field for each input, and the prediction with its range and its reasons.
// Users' text only ever becomes text nodes and properties, never markup.

const OPEN_FIELDS = 12; // any more are folded away
const MENU_LEVELS = 30; // a column with more is typed, with suggestions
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
    return [element("select", {}, element("option", { value: "" }, "unknown"), ...options)];
  }
  const box = element("input", { type: "text", placeholder: "unknown", autocomplete: "off" });
  box.setAttribute("list", `levels-${place}`);
  return [box, element("datalist", { id: `levels-${place}` }, ...options)];
}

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
  for (const { input, field, box } of entries) {
    if (!reasons.has(input.source)) {
      reasons.set(input.source, { source: input.source, share: outputs[`effect:${input.source}`], texts: [], field });
    }
    if (box.value) reasons.get(input.source).texts.push(box.value);
  }
  for (const reason of [...reasons.values()]) {
    const leader = reasons.get(reason.field.leader);
    if (leader && leader !== reason && leader.texts.length && !reason.texts.length) {
      Object.assign(leader, { share: leader.share + reason.share, leads: true });
      reasons.delete(reason.source);
    }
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
    ...shares.map((reason) => row(reason.source, given(reason), written(reason.share, "+"))),
    ...(rest.length ? [row(`${rest.length} other columns`, "", written(others, "+"))] : []),
    row("Prediction", "", written(outputs.prediction)),
  ];
}

function noteOn({ input, field, box, keys }) {
  const cell = readCell(input, box.value);
  if (box.validity.badInput) return `${input.name} is not a ${input.kind} as it stands, so it counts as unknown.`;
  if (input.kind === "text") {
    return cell && !field.worded && !keys.has(cell) ? `${input.name}: the model has no level “${box.value}”.` : "";
  }
  const slack = input.kind === "date" ? 1 / 365 : 0;
  const outside = cell < input.low - slack || cell > input.high + slack;
  return outside ? `${input.name} lies outside what the model has seen (${field.seen}).` : "";
}

function showAnswer({ program, target }, entries) {
  const outputs = calculate(program, Object.fromEntries(entries.map(({ input, box }) => [input.name, box.value])));
  const decimals = decimalsFor(outputs);
  const written = (value, plus) => amount(target, value, decimals, plus);
  const known = Number.isFinite(outputs.prediction);
  const part = (id) => document.getElementById(id);
  part("price").textContent = known ? written(outputs.prediction) : "too large to hold";
  part("price").dataset.value = outputs.prediction;
  const range = `${100 * program.level}% range: ${written(outputs.lower)} to ${written(outputs.upper)}`;
  part("range").textContent = known && Number.isFinite(outputs.upper) ? range : "";
  part("reasons").replaceChildren(element("tbody", {}, ...(known ? reasonRows(outputs, entries, written) : [])));
  part("notes").replaceChildren(...entries.map(noteOn).filter(Boolean).map((note) => element("li", {}, note)));
}

function startCalculator(data) {
  const inputs = new Map(data.program.inputs.map((input) => [input.name, input]));
  const entries = data.fields.map((field, place) => {
    const input = inputs.get(field.name);
    const [box, ...extras] = control(input, field, place);
    box.value = field.start;
    const className = input.timed || extras.length ? "wide" : "";
    const label = element("label", { className }, field.title, box, ...extras, element("small", {}, field.seen || "\xa0"));
    return { input, field, box, label, keys: new Set(input.labels.map((text) => levelKey(input, text))) };
  });
  const form = document.getElementById("inputs");
  const labels = entries.map(({ label }) => label);
  const folded = labels.splice(OPEN_FIELDS);
  const grid = (some) => {
    const wideFirst = [...some.filter((label) => label.className), ...some.filter((label) => !label.className)];
    return element("div", { className: "fields" }, ...wideFirst);
  };
  form.append(grid(labels));
  if (folded.length) {
    const summary = element("summary", {}, `${folded.length} more, which matter less`);
    form.append(element("details", {}, summary, grid(folded)));
  }
  const clear = element("button", { type: "button" }, "Make all unknown");
  clear.addEventListener("click", () => {
    for (const { box } of entries) box.value = "";
    showAnswer(data, entries);
  });
  form.append(clear);
  form.addEventListener("input", () => showAnswer(data, entries));
  form.addEventListener("submit", (event) => event.preventDefault());
  document.getElementById("target").textContent = data.target.name;
  showAnswer(data, entries);
  for (const part of document.querySelectorAll(".scripted")) part.hidden = false;
}

const modelData = document.getElementById("model");
if (modelData) startCalculator(JSON.parse(modelData.textContent));
