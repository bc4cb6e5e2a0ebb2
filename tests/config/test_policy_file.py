import pytest

from foundry_gh.config.policy import read_policy
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.policy import CommitStyle, Policy, PrHabits

AGENTS = ("claude", "codex", "gemini")
FULL = """\
base: 1.10
setup: npm ci
verify: &checks
  - npm test  # quick
  - true
copy: [./.env]
routing:
  Claude: [Billing, react native]
  gemini: []
Reviewers: Gemini, codex
protected: ["/migrations/", "*.lock"]
network: ["https://API.example.com/v1", "*.example.org"]
sparse:
commit:
  sign-off: Yes
branch-prefix: Bot
pull-request:
  labels: Needs QA, bot
  request-reviews: ["@Maria", acme/web]
"""
BOMB = "verify: [&a0 [x, x]" + "".join(f", &a{n + 1} [*a{n}, *a{n}]" for n in range(40)) + "]"


@pytest.mark.parametrize(
    "saved", [FULL, "\ufeff---\r\n" + FULL.replace("\n", "\r\n"), FULL.replace("n-off: ", "n_off:\xa0")]
)
def test_a_policy_reads_the_same_however_it_was_saved(saved):
    assert read_policy(saved, AGENTS) == Policy(
        base="1.10",
        setup=("npm ci",),
        verify=("npm test", "true"),
        copy=(".env",),
        routing={"claude": ("billing", "react native"), "gemini": ()},
        reviewers=("codex", "gemini"),
        protected=("/migrations/", "*.lock"),
        network=("api.example.com", "*.example.org"),
        commit=CommitStyle(sign_off=True),
        branch_prefix="Bot/",
        pull_request=PrHabits(labels=("Needs QA", "bot"), request_reviews=("maria", "acme/web")),
    )


@pytest.mark.parametrize("saved", ["", "# nothing yet\n", "---\n", "reviewers:\n"])
def test_an_empty_policy_keeps_every_default(saved):
    assert read_policy(saved, AGENTS) == Policy()


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("verfy: make", "Did you mean verify?"),
        ("commit: {signoff: true}", "Did you mean sign_off?"),
        ("routing: {cluade: [ui]}", "Did you mean claude?"),
        ("reviewers: [claude, codx]", "Did you mean codex?"),
        ("reviewers: [gemini]", "no blocking reviewer"),
        ("reviewers: []", "no blocking reviewer"),
        ("Setup: make", "given twice"),
        ("verify: [echo done: yes]", "Quote it"),
        ("verify: ! grep -r TODO", "Quote it"),
        ("verify: &loop [*loop]", "plain text"),
        ("commit: true", "sign_off, conventional"),
        ("commit: {conventional: maybe}", "true or false"),
        ("base: --upload-pack=x", "not a branch"),
        ("branch-prefix: my bot", "such as bot/"),
        ("pull-request: {request-reviews: maria@example.com}", "no login or team"),
        ("copy: ../other/.env", "leaves the repo"),
        ("network: [a..b]", "not a host"),
        ('network: ["*"]', "Use NETWORK_ALLOW"),
        ('network: ["localhost:5432"]', "Use SERVICE_PORTS"),
        ("copy: ~/.netrc", "leaves the repo"),
        ("copy: /etc/hosts", "not among the repo's files"),
        ("copy: .git/config", "not among the repo's files"),
        ("sparse: [a/../../b]", "leaves the repo"),
        ("protected: *.lock", "quote the value"),
        ("\tverify: make", "Indent with spaces"),
        ("verify: \x00", "control character"),
        ("verify: " + "[" * 5000, "nested more than"),
        (BOMB, "aliases expand"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_mistake_is_named_with_its_line(line, said):
    with pytest.raises(FoundryError, match=r"^\.foundry\.yml, line 2: .*$") as error:
        read_policy(f"setup: 'make'\n{line}\n", AGENTS)
    assert said in str(error.value)


def test_a_huge_policy_is_refused():
    with pytest.raises(FoundryError, match="larger than 256 KB"):
        read_policy("#" * 300_000, AGENTS)
