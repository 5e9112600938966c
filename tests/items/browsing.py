"""Signing Chromium in, and checking its pages with axe-core."""

from urllib.parse import urljoin

from axe_playwright_python.base import AXE_SCRIPT
from django.conf import settings

# Rules whose faults are never serious are not run, and only the faults leave the browser.
_FAULTS = """async () => {
    loadAxe();
    const slight = axe._audit.rules.filter(rule => ["minor", "moderate"].includes(rule.impact));
    const rules = Object.fromEntries(slight.map(rule => [rule.id, {enabled: false}]));
    const {violations} = await axe.run({rules, reporter: "no-passes", preload: false, selectors: false});
    const faults = Object.fromEntries(
        violations.map(({id, nodes}) => [id, nodes.slice(0, 3).map(node => node.html.slice(0, 150))])
    );
    if (document.documentElement.scrollWidth > innerWidth) faults["wider than the screen"] = [];
    // The browser refuses to send such a form, and cannot show why.
    const sendable = form => [...form.elements].some(each => each.type == "submit" && each.checkVisibility());
    const unseen = [...document.querySelectorAll("form :invalid:not(fieldset)")]
        .filter(field => !field.checkVisibility() && sendable(field.form));
    if (unseen.length) faults["a required field is out of sight"] = unseen.map(field => field.name);
    return faults;
}"""


def watch(page):
    """Hand axe-core to the browser once, for `faults_on` to use on every later page."""
    page.add_init_script(f"window.loadAxe = () => {{{AXE_SCRIPT}\n}}")


def faults_on(page):
    return page.evaluate(_FAULTS)


def take_over(page, client, url):
    """Open a page with a test client's sign-in, which spares the form and the home page."""
    name = settings.SESSION_COOKIE_NAME
    page.context.add_cookies([{"name": name, "value": client.cookies[name].value, "url": urljoin(url, "/")}])
    assert page.goto(url).url == url
