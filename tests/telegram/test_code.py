import json


def test_code_can_be_pasted_and_is_marked_so_that_it_mentions_nobody(foundry, telegram, ci_repo, monkeypatch):
    marked, send = [], telegram._sendMessage
    monkeypatch.setattr(telegram, "_sendMessage", lambda **given: marked.append(given.get("entities")) or send(**given))
    foundry.work_until_pr(ci_repo.open_issue("🧾 Run `npm i @types/node` for @maria"))
    card = telegram.messages[0].text
    assert "`npm i @types/node` for @\u2060maria" in card
    offset = card.index("`npm") + 1  # The emoji takes two of Telegram's units.
    assert json.loads(next(filter(None, marked))) == [{"type": "code", "offset": offset, "length": 19}]
