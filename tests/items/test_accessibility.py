"""axe-core on every page in the access tables, which list every URL, at a tablet's width, and their fit on a phone."""

import functools

import pytest
from django.urls import reverse

from itembank.accounts.roles import Role
from tests.access.test_access import TABLES, table
from tests.items.browsing import faults_on, take_over, watch

TABLET = {"width": 768, "height": 1024}
PHONE = {"width": 360, "height": 640}
# Django draws every admin list from one template, so one stands for all.
ADMIN_SAMPLE = "admin:items_item_changelist"
# Parts that are drawn after the page has loaded.
LOADING = ".htmx-request, #preview:empty, #swagger-ui:not(:has(.opblock))"
ON_A_PHONE = """() => ({
    ...(document.documentElement.scrollWidth > innerWidth && {"wider than a phone": []}),
    ...(document.querySelector(".top")?.offsetHeight > innerHeight / 5 && {"the menu fills a phone": []}),
})"""


@pytest.mark.parametrize("app", TABLES)
def test_no_page_has_a_serious_fault(app, make_user, client_for, page, live_server):
    users = {role: make_user(role) for role in Role}
    client_of = functools.cache(lambda role: client_for(users[role]))
    watch(page)
    faults = {}
    for name, rules in table(app, users).items():
        rule = rules[0] if isinstance(rules, list) else rules
        if rule.method != "GET" or (name != ADMIN_SAMPLE and name.startswith(("api:", "admin:"))):
            continue
        # The narrowest role, since some pages show only the user's own work.
        client = client_of(next((who for who in rule.who if isinstance(who, Role)), Role.ADMINISTRATOR))
        answer = client.get(url := reverse(name, args=rule.args))
        if not answer.streaming and b"</html>" in answer.content and "Content-Disposition" not in answer:
            page.set_viewport_size(TABLET)
            take_over(page, client, live_server.url + url)
            page.wait_for_function("loading => !document.querySelector(loading)", arg=LOADING)
            faults[url] = faults_on(page)
            page.set_viewport_size(PHONE)
            faults[url] |= page.evaluate(ON_A_PHONE)
    assert {url: found for url, found in faults.items() if found} == {}


def test_a_fault_would_be_found(page):
    watch(page)
    page.goto("data:text/html,<html lang=en><title>T</title><img><p style='color: silver; width: 200vw'>Pale")
    assert set(faults_on(page)) == {"image-alt", "color-contrast", "wider than the screen"}
