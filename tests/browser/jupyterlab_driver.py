"""Drive real JupyterLab on loopback with Chromium, refusing every other address."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

SETTINGS = {
    # JupyterLab would otherwise draw only the cells in view.
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false"},
}
# Press a key, and wait for the frame after the totals change.
REPAINT = """panel => { window.repaint = new Promise(done => {
  let start;
  addEventListener("keydown", event => (start = event.timeStamp), { once: true, capture: true });
  new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
  }).observe(panel.querySelector(".cachebill-totals"), { childList: true });
  setTimeout(() => done(null), 3000);
})}"""
# JupyterLab draws charts on a canvas, where a test can see neither marks nor labels.
AS_SVG = """async () => {
  const walk = widget => [widget, ...[...widget.children()].flatMap(walk)];
  for (const widget of jupyterapp.shell.currentWidget.content.widgets.flatMap(walk))
    await widget._result?.view.renderer("svg").runAsync();
}"""
SETTLED = """async () => {
  const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
  await kernel.requestExecute({ code: "", silent: true }).done;
  await new Promise(done => setTimeout(done, 200));
}"""
KEY = """handle => {
  if (handle.type === "checkbox") return "Space";
  if (handle.options) return handle.selectedIndex < handle.length - 1 ? "ArrowDown" : "ArrowUp";
  const [now, low, high] = [handle.ariaValueNow, handle.ariaValueMin, handle.ariaValueMax];
  return now - low > high - now ? "ArrowLeft" : "ArrowRight";
}"""


def charts_in(path):
    """How many charts and panels a saved notebook shows."""
    cells = json.loads(path.read_bytes())["cells"]
    return sum("image/png" in out.get("data", {}) for c in cells for out in c.get("outputs", []))


@contextmanager
def server(home):
    """`cachebill lab` on a fresh copy of the course. Gives its address and token."""
    for name, values in SETTINGS.items():
        path = home / "config/lab/user-settings/@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values), "utf-8")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    token = secrets.token_hex(16)
    private = {"JUPYTER_CONFIG_DIR": str(home / "config"), "JUPYTER_DATA_DIR": str(home / "data")}
    options = ["--no-browser", "--ip=127.0.0.1", f"--port={port}", "--expose-app-in-browser"]
    with (home / "server.log").open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "cachebill", "lab", home / "course", "--", *options],
            env=os.environ | private | {"JUPYTER_TOKEN": token},
            stdout=log,
            stderr=log,
        )
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0 or process.poll() is not None:
                    break
            time.sleep(0.1)
        assert process.poll() is None, (home / "server.log").read_text("utf-8")
        yield f"http://127.0.0.1:{port}", token
    finally:
        process.terminate()
        process.wait(30)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright  # only the `dev` extra has it

    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert program, "Install Chromium, or set CHROMIUM to its path."
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[only_loopback])


class Lesson:
    """One notebook, open in a tab of its own."""

    HANDLE = ".noUi-handle, select, input"  # the part of a control that takes the focus

    def __init__(self, browser, address, token, name):
        self.errors, self.outside = [], []
        self.page = page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(60_000)
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", self._refuse)
        workspace = secrets.token_hex(4)
        page.goto(f"{address}/lab/workspaces/{workspace}/tree/{name}?token={token}")
        page.wait_for_function(
            """window.jupyterapp?.shell.currentWidget?.sessionContext
                 ?.session?.kernel?.status === "idle" """
        )

    def _refuse(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def command(self, name, **arguments):
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, arguments])

    def run_all(self, charts):
        """Seconds from Run All until `charts` charts are drawn."""
        self.command("notebook:clear-all-cell-outputs")
        start = time.perf_counter()
        self.command("notebook:run-all-cells")
        assert not self.page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count()
        drawn = "document.querySelectorAll('svg.marks, canvas.marks').length"
        self.page.wait_for_function(f"{drawn} >= {charts}")
        return time.perf_counter() - start

    def redraw_as_svg(self):
        self.page.evaluate(AS_SVG)

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.wait_for_selector(
            f"body[data-jp-theme-name='JupyterLab {name}']", state="attached"
        )
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def panels(self):
        return self.page.locator(".jp-OutputArea-output:has(.cachebill-totals)").all()

    @staticmethod
    def controls(panel):
        return panel.locator(".widget-slider, .widget-dropdown, .widget-checkbox").all()

    @staticmethod
    def totals(panel, awaited=None):
        """The totals on screen, once they are the `awaited` ones or ten seconds have passed."""
        script = "items => items.map(item => [...item.children].map(part => part.textContent))"
        deadline = time.monotonic() + 10
        while True:
            shown = dict(panel.locator(".cachebill-totals > div").evaluate_all(script))
            if awaited in (None, shown) or time.monotonic() > deadline:
                return shown
            time.sleep(0.05)

    @staticmethod
    def label(control):
        return control.locator("label:visible").first.inner_text().strip()

    def reset(self, panel):
        """Press Reset, and wait until the kernel has answered and the page has drawn it."""
        panel.get_by_role("button", name="Reset").press("Enter")
        self.page.evaluate(SETTLED)

    def key_for(self, control):
        """A key that moves a control one step from where it is."""
        return control.locator(self.HANDLE).evaluate(KEY)

    def screens(self):
        """Scroll through the notebook, and pause at each screenful."""
        view = self.page.locator(".jp-WindowedPanel-outer")
        whole, screen = view.evaluate("view => [view.scrollHeight, view.clientHeight]")
        for top in range(0, whole - screen, screen - 40):
            yield view.evaluate("(view, top) => view.scrollTo(0, top)", top)

    def press(self, panel, control, key):
        """Milliseconds from a key press on a control to the repaint; None if nothing changes."""
        control.locator(self.HANDLE).focus()
        panel.evaluate(REPAINT)
        self.page.keyboard.press(key)
        return self.page.evaluate("window.repaint")

    def close(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        self.page.close()
