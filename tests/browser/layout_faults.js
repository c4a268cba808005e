// Lists what is cut off or overlaps in one cell, as the browser has laid it out.
(cell) => {
  const faults = [];
  const all = (root, selector) => [...root.querySelectorAll(selector)].filter(shown);
  const box = (element) => element.getBoundingClientRect();
  const quote = (element) => JSON.stringify(element.textContent.trim().slice(0, 60));
  const shown = (element) => box(element).width && element.checkVisibility({ checkOpacity: true });

  function overlaps(elements) {
    elements.forEach((one, index) => {
      for (const other of elements.slice(0, index)) {
        const [a, b] = [box(one), box(other)];
        const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
        const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
        // A text's box is some pixels taller than its letters.
        if (across > 1 && down > 4) faults.push(`${quote(one)} overlaps ${quote(other)}`);
      }
    });
  }

  // Text and tables may scroll sideways in a narrow window. A chart or a panel may not.
  const text = innerWidth > 1000 ? ", .jp-OutputArea-output, .jp-RenderedHTMLCommon" : "";
  const boxes = ".jp-OutputArea-output:has(svg.marks), .cachebill-control, [type=text]" + text;
  for (const element of all(cell, boxes)) {
    const excess = element.scrollWidth - element.clientWidth;
    if (excess > 1) faults.push(`${quote(element)} is ${excess} px too wide`);
  }
  const pen = document.createElement("canvas").getContext("2d");
  for (const select of all(cell, ".cachebill-control select")) {
    const style = getComputedStyle(select);
    const room = select.clientWidth - parseFloat(style.paddingLeft) - 20; // the arrow
    pen.font = `${style.fontSize} ${style.fontFamily}`;
    for (const option of select.options) {
      const excess = Math.round(pen.measureText(option.text).width - room);
      if (excess > 1) faults.push(`the option ${quote(option)} is ${excess} px too wide`);
    }
  }
  for (const chart of all(cell, "svg.marks")) {
    const frame = box(chart);
    const texts = all(chart, "text");
    for (const text of texts) {
      const { left, right, top, bottom } = box(text);
      const out = [frame.left - left, right - frame.right, frame.top - top, bottom - frame.bottom];
      if (Math.max(...out) > 1 || text.textContent.endsWith("…")) {
        faults.push(`${quote(text)} is cut off in its chart`);
      }
    }
    overlaps(texts);
  }
  overlaps(all(cell, ".cachebill-control, .widget-checkbox, .widget-button, .cachebill-totals > div, svg.marks"));
  return faults;
}
