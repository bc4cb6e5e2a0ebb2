"""The tests' stand-ins: `agent` is a scripted coding agent, and the other modules extend the demo's GitHub.

    with FakeGitHub(folder) as github:                  # github.url and github.token are for Foundry
        repo = github.add_repo("acme/shop", {"README.md": "A shop."})
        issue = repo.open_issue("Add a dark theme")     # labelled `foundry` by `maria`, a maintainer
        ...
        pr = repo.pulls[0]
        pr.check("test", "failure", log="AssertionError")
        pr.verdict("claude", Verdict("approve", "Fine."))

`owner` holds the token and is an admin, `maria` has write access, and anyone else is a stranger. A login that ends in
`[bot]` is an app.

To teach it one of GitHub's quirks, change only this folder:

    records.py   state, and what people and CI do: add a field or a method, or override one
    actions.py   workflow runs and their jobs
    graph.py     GraphQL: override the type's method, and lay fields over those of `super()`
    rest.py      REST under /repos/: add a `@route`, which wins over the demo's route of the same path
    account.py   REST for setting up: users, organisations, labels and runners
    app.py       a GitHub App: its JWTs, installations, tokens and permissions
    server.py    headers, faults, hooks and the log of requests
"""
