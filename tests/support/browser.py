import os
import shutil

from selenium import webdriver


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = "quic background-networking component-update sync gpu dev-shm-usage"
    for flag in [
        "headless",
        "no-first-run",
        *(f"disable-{name}" for name in quiet.split()),
        *["no-sandbox"] * (not os.geteuid()),
    ]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def set_width(browser, width, height=900):
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
