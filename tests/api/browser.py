"""The system's Chromium, headless, kept to loopback."""

import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.support.waiting import wait_for

ARGUMENTS = (
    "--headless",
    "--no-sandbox",  # It cannot run as root otherwise, as in containers.
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1360,1000",
)


class Browser:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def open(self, url):
        self.driver.get("about:blank")
        self.driver.get_log("browser")
        self.driver.get(url)

    def texts(self, selector):
        # In one step, since the page redraws itself.
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)"
        return self.driver.execute_script(script, selector)

    def find(self, selector):
        return wait_for(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector), 30, self._seen)

    def sees(self, text, selector="main"):
        wait_for(lambda: any(text in each for each in self.texts(selector)), 30, self._seen)

    def press(self, text):
        """Focuses the link or button with this text, and presses Enter."""
        self.sees(text, "a, button")
        script = "[...document.querySelectorAll('a, button')].find((n) => n.textContent.includes(arguments[0])).focus()"
        self.driver.execute_script(script, text)
        self.type(webdriver.Keys.ENTER)

    def type(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def errors(self):
        """Uncaught exceptions, failed requests and breaches of the content security policy."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]

    def _seen(self):
        return f"{self.texts('body')[0][:1500]} {self.errors()}"


@contextmanager
def chromium(downloads):
    binary, driver = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    if not binary or not driver:
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    for argument in ARGUMENTS:
        options.add_argument(argument)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as running:
        yield Browser(running, downloads)
