from playwright.sync_api import expect


def test_a_note_is_shown_as_text_added_filed_and_dropped(foundry, repo, web, page):
    foundry("notes", "add", "acme/shop", "<b>Cents.</b>")
    page.goto(f"{web.start('--port', 0)}notes")
    expect(page.locator("#note-1")).to_contain_text("<b>Cents.</b>")

    page.get_by_label("A note for acme/shop").fill("bug: Refunds are not rounded.")
    page.get_by_role("button", name="Add").click()
    page.get_by_role("button", name="Open an issue").click()
    expect(page.locator("#note-2")).to_have_count(0)
    page.get_by_role("button", name="Drop").click()
    expect(page.locator("#note-1")).to_have_count(0)

    assert [(issue.title, issue.labels) for issue in repo.issues] == [("Refunds are not rounded.", [])]
