// Draws a figure once, and from then on swaps only its rows. vegaEmbed comes from the bundle.
const shortWindow = matchMedia("(max-height: 600px)");

// Lower plots leave room for the controls on a projector.
function lowered(key, value) {
  if (key !== "height" || !shortWindow.matches) return value;
  if (value.step) return { step: Math.min(value.step, Math.max(value.step * 0.65, 15)) };
  return typeof value === "number" ? value * 0.42 : value;
}

// Two plots leave no room for a title as well. The subtitle explains the marks, so it stays.
function withoutHeading(spec) {
  const text = spec.title?.subtitle;
  spec.title = text && { text, frame: "bounds", fontSize: 13, fontWeight: "normal" };
  spec.spacing = 8;
}

export default {
  render({ model, el }) {
    const add = (parent, tag, properties) =>
      parent.appendChild(Object.assign(document.createElement(tag), properties));
    const totals = add(el, "div", { className: "cachebill-totals", ariaLive: "polite" });
    const chart = add(el, "div");
    const rules = add(el, "div", { className: "cachebill-rules", ariaLive: "polite" });
    let view, drawnLayout, drawnState;
    let queue = Promise.resolve();

    async function drawChart(state) {
      const datasets = JSON.parse(state.datasets);
      const layout = JSON.stringify(state.layout, lowered);
      if (layout === drawnLayout) {
        for (const [name, rows] of Object.entries(datasets)) view.data(name, rows);
        await view.resize().runAsync();
      } else {
        view?.finalize();
        drawnLayout = undefined;
        const spec = JSON.parse(layout);
        if (shortWindow.matches) spec.padding = { top: spec.vconcat ? 0 : 3, bottom: 0, left: 8, right: 8 };
        if (shortWindow.matches && spec.vconcat) withoutHeading(spec);
        spec.datasets = { ...spec.datasets, ...datasets };
        ({ view } = await vegaEmbed(chart, spec, { mode: "vega-lite" }));
        drawnLayout = layout;
      }
    }

    async function draw() {
      const state = model.get("state");
      if (state === drawnState) return; // a drag can outrun the drawing
      drawnState = state;
      await drawChart(state).catch((error) => (chart.textContent = String(error)));
      totals.replaceChildren();
      for (const [name, value] of state.totals) {
        const item = add(totals, "div");
        add(item, "span", { textContent: name });
        add(item, "b", { textContent: value });
      }
      rules.replaceChildren();
      for (const rule of state.rules) add(rules, "div", { textContent: rule });
    }

    const redraw = () => (queue = queue.then(draw).catch(console.error));
    const resized = () => ((drawnState = undefined), redraw());
    model.on("change:state", redraw);
    shortWindow.addEventListener("change", resized);
    redraw();
    return () => {
      shortWindow.removeEventListener("change", resized);
      view?.finalize();
    };
  },
};
