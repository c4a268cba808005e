"""Drive real JupyterLab on loopback with Chromium, refusing every other address."""

import ast
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

SCREENSHOTS = Path(__file__).resolve().parents[2] / "screenshots"
SCREEN, PROJECTOR = (1280, 720), (853, 480)  # the second is the first at 150%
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
ASK = """async expression => {
  const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
  const request = { code: "", silent: true, user_expressions: { answer: expression } };
  return (await kernel.requestExecute(request).done).content.user_expressions.answer;
}"""
# What a person reads on a panel: each control's setting by its label, the totals and the rules.
READ = """panel => {
  const all = (selector) => [...panel.querySelectorAll(selector)];
  const setting = (control) =>
    control.querySelector("select")?.value ??
    control.querySelector("[type=checkbox]")?.checked ??
    Number(control.querySelector("[type=text]").value.replaceAll(",", ""));
  const controls = all(".cachebill-control, .widget-checkbox");
  return {
    controls: Object.fromEntries(controls.map((one) => [
      one.querySelector(":scope > span, .widget-label-basic").textContent.trim(), setting(one)])),
    totals: Object.fromEntries(
      all(".cachebill-totals > div").map((item) => [...item.children].map((x) => x.textContent))),
    rules: all(".cachebill-rules > div").map((rule) => rule.textContent),
  };
}"""
FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
KEY = """handle => {
  if (handle.type === "checkbox") return "Space";
  if (handle.options) return handle.selectedIndex < handle.length - 1 ? "ArrowDown" : "ArrowUp";
  const [now, low, high] = [handle.value, handle.min, handle.max];
  return now - low > high - now ? "ArrowLeft" : "ArrowRight";
}"""


def charts_in(path):
    """How many charts and panels a saved notebook shows."""
    cells = json.loads(path.read_bytes())["cells"]
    return sum("image/png" in out.get("data", {}) for c in cells for out in c.get("outputs", []))


def eventually(look, wanted=bool, seconds=10):
    """What `look` gives once it is `wanted`, or when the time is up."""
    deadline = time.monotonic() + seconds
    while not wanted(seen := look()) and time.monotonic() < deadline:
        time.sleep(0.03)
    return seen


@contextmanager
def server(home, plain=False):
    """`cachebill lab`, or plain `jupyter lab`, as a new user. Gives its address and token."""
    program = ["jupyterlab", "--allow-root"] if plain else ["cachebill", "lab"]
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    token = secrets.token_hex(16)
    private = {"JUPYTER_CONFIG_DIR": str(home / "config"), "JUPYTER_DATA_DIR": str(home / "data")}
    options = ["--no-browser", "--ip=127.0.0.1", f"--port={port}", "--expose-app-in-browser"]
    with (home / "server.log").open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", *program, home / "course", *["--"] * (not plain), *options],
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

    HANDLE = "[type=range], select, [type=checkbox]"  # the part of a control that takes the keys

    def __init__(self, browser, address, token, name):
        self.errors, self.outside = [], []
        self.page = page = browser.new_page(viewport={"width": SCREEN[0], "height": SCREEN[1]})
        page.set_default_timeout(60_000)
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", self._note_if_outside)
        workspace = secrets.token_hex(4)
        page.goto(f"{address}/lab/workspaces/{workspace}/tree/{name}?token={token}")
        page.wait_for_function(
            """window.jupyterapp?.shell.currentWidget?.sessionContext
                 ?.session?.kernel?.status === "idle" """
        )
        page.wait_for_selector("#jupyterlab-splash", state="detached")

    def _note_if_outside(self, request):
        url = urlsplit(request.url)
        if url.scheme.startswith("http") and url.hostname != "127.0.0.1":
            self.outside.append(request.url)

    def command(self, name, **arguments):
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, arguments])

    def ask(self, expression):
        """The value of a Python expression in the notebook's kernel."""
        answer = self.page.evaluate(ASK, f"__import__('json').dumps({expression})")
        assert answer["status"] == "ok", answer
        return json.loads(ast.literal_eval(answer["data"]["text/plain"]))

    def run_all(self, charts):
        """Seconds from Run All until `charts` charts are drawn."""
        self.command("notebook:clear-all-cell-outputs")
        start = time.perf_counter()
        self.command("notebook:run-all-cells")
        errors = self.page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
        assert not errors.all_text_contents()
        self.page.wait_for_function(f"document.querySelectorAll('svg.marks').length >= {charts}")
        return time.perf_counter() - start

    def resize(self, size):
        self.page.set_viewport_size({"width": size[0], "height": size[1]})
        self.page.evaluate(FRAMES)

    def show(self, element):
        """Scroll it to the top. JupyterLab lays out only the cells in view."""
        for _ in range(2):  # the first scroll gives the cells nearby their true height
            element.evaluate("element => element.scrollIntoView()")
            self.page.evaluate(FRAMES)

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
        return panel.locator(".cachebill-control:visible, .widget-checkbox").all()

    @staticmethod
    def label(control):
        return control.locator(":scope > span, .widget-label-basic").first.text_content().strip()

    @staticmethod
    def read(panel):
        return panel.evaluate(READ)

    @staticmethod
    def type(panel, label, text):
        box = panel.get_by_label(f"{label}, as a number", exact=True)
        box.fill(text)
        box.press("Enter")

    @staticmethod
    def reset(panel):
        panel.get_by_role("button", name="Reset").press("Enter")

    def tooltip(self, mark):
        """What appears when the pointer rests on the middle of a mark, whatever lies over it."""
        self.page.mouse.move(0, 0)
        box = mark.bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=2)
        tip = self.page.locator("#vg-tooltip-element.visible")
        return " ".join(" ".join(eventually(tip.all_inner_texts, seconds=3)).split())

    def key_for(self, control):
        """A key that moves a control one step from where it is."""
        return control.locator(self.HANDLE).evaluate(KEY)

    def press(self, panel, control, key):
        """Milliseconds from a key press on a control to the repaint; None if nothing changes."""
        control.locator(self.HANDLE).focus()
        panel.evaluate(REPAINT)
        self.page.keyboard.press(key)
        return self.page.evaluate("window.repaint")

    def close(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        self.page.close()
