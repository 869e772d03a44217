"""Opens a page in headless Chromium."""

import html
import json
import os
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import need_tool

_OFFLINE = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
_HELPERS = """
const all = (selector) => [...document.querySelectorAll(selector)];
const press = (text) => all("button").find((each) => each.textContent === text).click();
const view = () => all(".timeline")[0].getAttribute("aria-label");
const colours = (canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return new Set(new Uint32Array(data.buffer)).size;
};
const hover = (canvas, x, y) => {
  const { left, top, width } = canvas.getBoundingClientRect();
  const at = { clientX: left + 96 + x * (width - 106), clientY: top + y };
  canvas.dispatchEvent(new PointerEvent("pointermove", at));
  return all(".tip")[0].textContent;
};
"""


def rendered(page):
    """The document once its script has run. The console must have stayed silent."""
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [need_tool("chromium"), *_OFFLINE, *["--no-sandbox"] * as_root]
        command += [f"--user-data-dir={profile}", "--window-size=1280,900"]
        command += ["--enable-logging=stderr", "--dump-dom", Path(page).resolve().as_uri()]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == 0, done.stderr
    assert not re.findall(r".*CONSOLE(?!.*willReadFrequently).*", done.stderr)
    return done.stdout


def evaluated(page, body):
    """What a function with this body returns. The page's policy would forbid it, and is removed."""
    text = Path(page).read_text(encoding="utf-8")
    text = re.sub(r'<meta http-equiv="Content-Security-Policy"[^>]*>', "", text, count=1)
    probe = f"{_HELPERS} document.body.dataset.found = JSON.stringify((() => {{ {body} }})());"
    probed = Path(page).with_suffix(".probed.html")
    probed.write_text(f"{text}<script>{{ {probe} }}</script>", encoding="utf-8")
    return json.loads(html.unescape(re.search(r'data-found="([^"]*)"', rendered(probed))[1]))
