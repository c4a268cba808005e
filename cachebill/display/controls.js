// A slider or a picker. Only a person's own action ever sends a value to the kernel.
const add = (parent, tag, properties) =>
  parent.appendChild(Object.assign(document.createElement(tag), properties));

// "2,000" and "0,5" are both numbers. Where both readings are possible, the one in range wins.
function readNumber(text, low, high) {
  const typed = text.replace(/[\s_$%×]/g, "").replace("−", "-");
  const [, digits, suffix] = typed.match(/^(-?[\d.,]+)([km]?)$/i) ?? [];
  const readings = [];
  if (/^-?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?$/.test(digits))
    readings.push(digits.replaceAll(",", ""));
  if (/^-?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?$/.test(digits))
    readings.push(digits.replaceAll(".", "").replace(",", "."));
  const power = { k: 3, m: 6 }[suffix?.toLowerCase()] ?? 0;
  const numbers = readings.map((one) => Number(`${one}e${power}`)).filter(Number.isFinite);
  return numbers.find((number) => low <= number && number <= high) ?? numbers[0];
}

function slider(model, row, send) {
  const label = model.get("description");
  const range = add(row, "input", { type: "range", ariaLabel: label });
  const box = add(row, "input", { type: "text", ariaLabel: `${label}, as a number` });
  // JupyterLab would take the keys.
  range.dataset.lmSuppressShortcuts = box.dataset.lmSuppressShortcuts = "";
  function show() {
    for (const name of ["min", "max", "step", "value", "disabled"]) range[name] = model.get(name);
    box.value = model.get("value").toLocaleString("en-US", { maximumFractionDigits: 8 });
    box.disabled = range.disabled;
  }
  range.oninput = () => send("value", range.valueAsNumber);
  box.onfocus = () => box.select();
  box.oninput = box.onblur = () => box.setCustomValidity("");
  box.onchange = () => {
    const [low, high] = [model.get("min"), model.get("max")];
    const number = readNumber(box.value, low, high);
    if (number !== undefined) {
      const allowed = Math.min(Math.max(number, low), high);
      send("value", model.get("whole") ? Math.round(allowed) : allowed);
    }
    show();
    if (!(low <= number && number <= high) && box.matches(":focus")) {
      box.setCustomValidity(`Type a number from ${low} to ${high}.`);
      box.reportValidity();
    }
  };
  // In a notebook, Enter alone brings no change event.
  box.onkeyup = (event) => event.key === "Enter" && box.onchange();
  return show;
}

function picker(model, row, send) {
  const select = add(row, "select", { ariaLabel: model.get("description") });
  select.dataset.lmSuppressShortcuts = "";
  select.onchange = () => send("index", select.selectedIndex);
  return () => {
    select.replaceChildren();
    for (const text of model.get("_options_labels"))
      add(select, "option", { text, disabled: model.get("unavailable").includes(text) });
    select.selectedIndex = model.get("index") ?? -1;
    select.disabled = model.get("disabled");
  };
}

export default {
  render({ model, el }) {
    const row = add(el, "div", { className: "cachebill-control" });
    add(row, "span", { textContent: model.get("description") });
    function send(name, value) {
      model.set(name, value);
      model.save_changes();
    }
    const show = (model.get("unavailable") ? picker : slider)(model, row, send);
    const shown = "value min max step disabled index unavailable _options_labels";
    for (const name of shown.split(" ")) model.on(`change:${name}`, show);
    show();
  },
};
