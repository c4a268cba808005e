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
        const options = { renderer: "svg", mode: "vega-lite" };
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

    function serveKeyboard() {
      const panel = el.closest(".widget-vbox");
      if (!panel) return;
      // JupyterLab would take a picker's arrow keys, and ipywidgets gives a slider no name.
      for (const picker of panel.querySelectorAll("select")) picker.dataset.lmSuppressShortcuts = "";
      for (const handle of panel.querySelectorAll(".noUi-handle"))
        handle.ariaLabel = handle.closest(".widget-slider").querySelector("label").textContent;
    }

    const redraw = () => (queue = queue.then(draw).catch(console.error));
    model.on("change:state", redraw);
    redraw();
    new ResizeObserver(serveKeyboard).observe(el); // called once the panel is on the page
    return () => view?.finalize();
  },
};
