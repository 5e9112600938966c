from playwright.sync_api import expect

from itembank.accounts.roles import Role
from itembank.delivery.models import Response
from tests.delivery.samples import make_bank


def test_a_file_alone_is_enough_to_upload(sign_in, make_user):
    make_bank(["q1", "q2"])
    page = sign_in(make_user(Role.PSYCHOMETRICIAN))
    page.get_by_role("navigation", name="Main").get_by_role("link", name="Responses").click()
    file = {"name": "spring.csv", "mimeType": "text/csv", "buffer": b"id,q1,q2\np1,A,C\np2,B,A\n"}
    page.locator("input[type=file]").set_input_files(file)
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_text("Stored 4 responses")).to_be_visible()
    assert Response.objects.count() == 4
