// Draws a figure once, and from then on swaps only its rows. vegaEmbed comes from the bundle.
export default {
  render({ model, el }) {
    const totals = el.appendChild(document.createElement("div"));
    const chart = el.appendChild(document.createElement("div"));
    totals.className = "cachebill-totals";
    totals.setAttribute("aria-live", "polite");
    let view, drawnLayout, drawnState;
    let queue = Promise.resolve();

    async function draw() {
      const state = model.get("state");
      if (state === drawnState) return; // a drag can outrun the drawing
      drawnState = state;
      const datasets = structuredClone(state.datasets);
      const layout = JSON.stringify(state.layout);
      if (layout === drawnLayout) {
        for (const [name, rows] of Object.entries(datasets)) view.data(name, rows);
        await view.resize().runAsync();
      } else {
        view?.finalize();
        const options = { actions: false, renderer: "svg", mode: "vega-lite" };
        ({ view } = await vegaEmbed(chart, { ...state.layout, datasets }, options));
        drawnLayout = layout;
      }
      totals.replaceChildren(
        ...state.totals.map(([name, value]) => {
          const item = document.createElement("div");
          item.appendChild(document.createElement("span")).textContent = name;
          item.appendChild(document.createElement("b")).textContent = value;
          return item;
        }),
      );
    }

    const redraw = () => (queue = queue.then(draw).catch(console.error));
    model.on("change:state", redraw);
    redraw();
    return () => view?.finalize();
  },
};
