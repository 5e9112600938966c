"""axe-core on every page in the access tables, which list every URL, at a tablet's width."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import reverse

from itembank.accounts.roles import Role
from tests.access.test_access import TABLES, table

TABLET = {"width": 768, "height": 1024}
# Django draws every admin list from one template, so one stands for all.
ADMIN_SAMPLE = "admin:items_item_changelist"


def faults_on(page):
    violations = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
    faults = {
        violation["id"]: [node["html"][:150] for node in violation["nodes"][:3]]
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    }
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        faults["wider than the screen"] = []
    return faults


@pytest.mark.parametrize("app", TABLES)
def test_no_page_has_a_serious_fault(app, make_user, client_for, sign_in, live_server):
    users = {role: make_user(role) for role in Role}
    visits = []
    for name, rules in table(app, users).items():
        rule = rules[0] if isinstance(rules, list) else rules
        if rule.method == "GET" and (name == ADMIN_SAMPLE or not name.startswith(("api:", "admin:"))):
            # The narrowest role, since some pages show only the user's own work.
            role = next((who for who in rule.who if isinstance(who, Role)), Role.ADMINISTRATOR)
            url = reverse(name, args=rule.args)
            answer = client_for(users[role]).get(url)
            whole_page = not answer.streaming and b"</html>" in answer.content
            if whole_page and "Content-Disposition" not in answer:
                visits.append((role, url))
    faults, signed_in = {}, None
    for role, url in sorted(visits):
        if role != signed_in:
            page, signed_in = sign_in(users[role]), role
            page.set_viewport_size(TABLET)
        page.goto(live_server.url + url)
        page.wait_for_function("() => !document.querySelector('.htmx-request')")
        faults[url] = faults_on(page)
    assert {url: found for url, found in faults.items() if found} == {}
