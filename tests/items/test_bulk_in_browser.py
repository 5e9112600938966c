from django.urls import reverse
from playwright.sync_api import expect

from itembank.items.models import Item, Status
from itembank.items.services.batches import store_items
from tests.items.browsing import faults_on, take_over, watch
from tests.items.samples import sample


def test_rows_that_are_unticked_are_left_out_of_all(page, live_server, client_for, psychometrician):
    store_items(items=[sample(f"Q{n}") for n in range(55)], user=None, status=Status.OPERATIONAL)
    watch(page)
    take_over(page, client_for(psychometrician), live_server.url + reverse("items:list"))
    page.get_by_label("Tick Q52", exact=True).check()
    page.get_by_label("All 55").check()
    for code in ("Q53", "Q54"):
        page.get_by_label(f"Tick {code}", exact=True).uncheck()
    expect(page.get_by_text("53 ticked")).to_be_visible()
    page.locator("[name=bulk-action]").select_option("retired")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Retire: 53 items")
    assert faults_on(page) == {}
    page.get_by_role("button", name="Confirm for 53 items").click()
    expect(page.get_by_text("Done for 53 items.")).to_be_visible()
    assert set(Item.objects.filter(status=Status.OPERATIONAL).values_list("code", flat=True)) == {"Q53", "Q54"}
