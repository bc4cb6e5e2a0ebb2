import pytest

from foundry_gh.github.branch_names import why_refused


@pytest.mark.parametrize(
    ("operator", "pattern", "negate", "refused"),
    [
        ("starts_with", "bot/", False, False),
        ("starts_with", "shop", False, True),
        ("starts_with", "bot/", True, True),
        ("ends_with", "-1", False, False),
        ("ends_with", "shop", False, True),
        ("contains", ".", False, True),
        ("regex", r"^[a-z]+/.*\z", False, False),
        ("regex", "^[[:alpha:]]+/", False, False),
        ("regex", r"^\pL", False, False),
    ],
)
def test_a_rulesets_pattern_is_applied_unless_foundry_may_bypass_it(client, shop, operator, pattern, negate, refused):
    shop.rules.name_pattern = {"operator": operator, "pattern": pattern, "negate": negate}
    assert bool(why_refused(client, shop.name, "bot/shop-1")) is refused
    shop.rules.may_bypass = True
    assert not why_refused(client, shop.name, "bot/shop-1")
