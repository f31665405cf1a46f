"""The painted head in 1 MB, beside the open chain's result squeezed by glTF-Transform, and in <model-viewer>.

Needs npm, Chromium and its driver. Leaves web.png and web-meshopt.png in the current folder.
"""

import functools
import http.server
import os
import shutil
import tempfile
import threading
from pathlib import Path

from harness import Targets, build, checks, judge, peer, print_row, run, source_of
from selenium import webdriver

LIMIT = 1_000_000
SCORES = ("triangles", "normal_deg", "colour_err", "silhouette_pct")
PAGE = """<!doctype html><link rel="icon" href="data:,"><body style="margin:0">
<script>self.ModelViewerElement = {meshoptDecoderLocation: "empty.js"}</script>
<script type="module" src="node_modules/@google/model-viewer/dist/model-viewer.min.js"></script>
<model-viewer style="width:100vw;height:100vh" camera-orbit="25deg 85deg 75%%" src="%s"></model-viewer>"""
LOADED = """const done = arguments[0], viewer = document.querySelector("model-viewer");
const wait = () => viewer.loaded ? setTimeout(done, 3000) : setTimeout(wait, 100); wait();"""


def transform(*arguments):
    run(checks() / "node_modules/.bin/gltf-transform", *arguments)
    return arguments[2]


def scores_of(source, result):
    """The judge reads neither WebP nor meshopt, so the peer's tool decodes both."""
    return judge(source, transform("png", result, result.with_suffix(".decoded.glb"), "--formats", "*"))


def squeezed(start, image_format, slots):
    """At the highest quality that fits."""
    result, low, high = start.with_name("squeezed.glb"), 1, 100
    squeeze = functools.partial(transform, image_format, start, result, "--formats", "png", "--slots", slots)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if squeeze("--quality", middle).stat().st_size <= LIMIT else (low, middle - 1)
    return squeeze("--quality", low)


def screenshot(folder, model, picture):
    """Returns what the console took for errors."""
    (folder / "index.html").write_text(PAGE % model)
    (folder / "empty.js").touch()  # the viewer holds the meshopt decoder, but uses it only once it has a location
    handler = type("Quiet", (http.server.SimpleHTTPRequestHandler,), {"log_message": lambda *_: None})
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(handler, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    options = webdriver.ChromeOptions()
    flags = "headless enable-unsafe-swiftshader window-size=1000,1100 disable-background-networking"
    for flag in flags.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        browser.set_script_timeout(120)
        browser.get(f"http://127.0.0.1:{server.server_port}/")
        browser.execute_async_script(LOADED)
        browser.save_screenshot(picture)
        return [entry["message"] for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]


def main(folder):
    source, targets, ours = source_of("head_painted"), Targets(), {}
    run("npm", "install", "--prefix", folder, "@google/model-viewer")
    print_row("result", "bytes", "seconds", *SCORES)
    for name, flags in {"web": (), "web-meshopt": ("--compress", "meshopt")}.items():
        timed = build(source, folder / name, "--preset", "web", "--max-bytes", LIMIT, "--no-cache", *flags)
        result = folder / name / "head_painted.glb"
        ours[name] = scores_of(source, result)
        print_row(name, result.stat().st_size, timed.seconds, *(ours[name][score] for score in SCORES))
        targets.at_most(f"{name}: bytes", result.stat().st_size, LIMIT)
        errors = screenshot(folder, f"{name}/head_painted.glb", f"{name}.png")
        targets.at_most(f"{name}: errors in the viewer {errors}", len(errors), 0)

    peer(source, folder / "peer.glb", "--open-chain")
    quantized = transform("quantize", folder / "peer.glb", folder / "quantized.glb")
    rivals = {"WebP": (quantized, "webp", "*"), "JPEG": (quantized, "jpeg", "*")}
    for quality in (80, 92):
        start = transform("webp", quantized, folder / f"{quality}.glb", "--slots", "baseColor*", "--quality", quality)
        rivals[f"WebP, colour at {quality}"] = start, "webp", "normal*"
    for name, rival in rivals.items():
        theirs = scores_of(source, result := squeezed(*rival))
        print_row(f"open chain, {name}", result.stat().st_size, "", *(theirs[score] for score in SCORES))
        for score in ("normal_deg", "colour_err"):
            targets.at_most(f"{score} over the open chain's, {name}", ours["web"][score] / theirs[score], 1)
    targets.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
