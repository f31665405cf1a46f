"""What the tests of report pages share."""

import base64
import io
import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
from built_assets import blob
from PIL import Image
from selenium import webdriver

from polykiln.core.material import Image as MapImage
from polykiln.core.material import Material, Texture
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.scene import Node, Scene
from polykiln.formats.writing import encode_scene
from polykiln.geometry.triangulate import as_polymesh

_DISABLED = ("gpu", "quic", "background-networking", "component-update", "sync")


def outcome_of(output, **fields):
    """As much of a build's report as an index reads."""
    return {
        "output": str(output),
        "source_triangles": 100_000,
        "diagonal": 2.0,
        "levels": [{"triangles": 1500, "surface_distance": {"mean": 0.001}}],
        "files": {output.name: 250_000},
        "seconds": {"total": 1.5},
        "warnings": [],
    } | fields


def pictures_in(page):
    """The viewer's, as RGB arrays by their mode, view and level. The reference's level is None."""
    found = {}
    for tag in re.findall(r"<img [^>]*data-mode[^>]*>", Path(page).read_text(encoding="utf-8")):
        values = dict(re.findall(r'([\w-]+)="([^"]*)"', tag))
        level = int(values["data-level"]) if "data-level" in values else None
        found[values["data-mode"], int(values["data-view"]), level] = decoded(values["src"])
    return found


def decoded(url):
    return np.array(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGB"), int)


def ball_named(path, name):
    """A bumpy ball with UVs and a normal map, in which the node, the mesh, the material and the image have the name."""
    positions, faces = blob(2)
    flat = np.tile(np.uint8([128, 128, 255]), (8, 8, 1))
    material = Material(name=name, normal_texture=Texture(MapImage(name, pixels=flat)))
    uvs = Attribute(np.float32(positions[:, :2] / 3 + 0.5))
    mesh = as_polymesh(Mesh(positions=np.float32(positions), faces=np.int32(faces), uv_sets=(uvs,)))
    scene = Scene(
        (Node(name, mesh=0),), (replace(mesh, name=name, material_ids=np.zeros(len(faces), np.int32)),), (material,)
    )
    path.write_bytes(encode_scene(scene, "ball.glb")["ball.glb"])
    return path


def start_chromium():
    """A missing browser is a failure: otherwise the pages would go untested without a word."""
    binary, driver = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")
    assert binary and driver, "These tests need Chromium and chromedriver on the PATH."
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    for flag in ("headless", "no-first-run", "window-size=1280,1000", *(f"disable-{each}" for each in _DISABLED)):
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def complaints_of(browser):
    """Since the last call: the console's messages, and every request but for a page itself or for inline data."""
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    asked = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
    urls = [each["request"]["url"] for each in asked if each["documentURL"].startswith("file:")]
    foreign = [url for url in urls if not re.fullmatch(r"data:.*|file:.*\.html", url)]
    return [entry["message"] for entry in browser.get_log("browser")] + foreign
