"""The API's reference page, in Chromium."""

from playwright.sync_api import expect

from itembank.accounts.services import issue_token
from tests.items.browsing import faults_on, watch


def test_a_linked_call_is_tried_with_a_token_and_each_step_is_accessible(page, live_server):
    secret = issue_token(name="tests")
    watch(page)
    page.goto(f"{live_server.url}/api/docs/#/abilities/abilities_list")
    expect(page.get_by_role("button", name="Try it out")).to_be_visible()

    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(f"Token {secret}")
    assert faults_on(page) == {}
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close the dialog").click()

    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"results": []')

    page.locator("#operations-assessments-assessments_create .opblock-summary-control").click()
    expect(page.locator(".opblock-post .body-param__example")).to_be_visible()
    assert page.url.endswith("#/assessments/assessments_create")
    assert faults_on(page) == {}
