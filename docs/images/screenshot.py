"""Remake docs/images/report.png from the report of `topyro demo`. It needs `chromium` on PATH."""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

IMAGE = Path(__file__).with_name("report.png")
MOST_BYTES = 300_000
QUIET = [
    "--disable-gpu",
    "--disable-lcd-text",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def photograph(report: Path, chromium: str) -> bytes:
    """The first screen, and the top of the topics."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": 1200, "height": 1240}, device_scale_factor=1.5)
        page.goto(report.as_uri())
        page.locator(".theme h3 a").first.click()
        page.evaluate("scrollTo(0, 0)")
        page.mouse.move(0, 0)
        return page.screenshot()


def main() -> None:
    chromium = shutil.which("chromium")
    if chromium is None:
        raise SystemExit("There is no chromium on PATH.")
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "demo.html")
        subprocess.run([sys.executable, "-m", "topyro", "demo", "-o", report], check=True)
        picture = Image.open(io.BytesIO(photograph(report, chromium)))
    IMAGE.parent.mkdir(exist_ok=True)
    picture.quantize(256, Image.Quantize.FASTOCTREE).save(IMAGE, optimize=True)
    if IMAGE.stat().st_size > MOST_BYTES:
        raise SystemExit(f"{IMAGE} is over {MOST_BYTES:,} bytes: lower the scale factor.")
    print(f"Wrote {IMAGE}")


if __name__ == "__main__":
    main()
