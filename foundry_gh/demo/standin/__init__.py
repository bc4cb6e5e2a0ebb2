"""A stand-in for GitHub on loopback, as small as Foundry's calls allow. Its repos are real git repos.

    with GitHub(folder) as github:                      # github.url and github.token are for Foundry
        repo = github.add_repo("acme/shop", {"README.md": "A shop."})
        issue = repo.open_issue("Add a dark theme")     # labelled `foundry` by `maria`, a maintainer
        ...
        pr = repo.pulls[0]
        pr.check("test", "failure", log="AssertionError")
        pr.verdict("claude", Verdict("approve", "Fine."))

`owner` holds the token and is an admin, `maria` has write access, and anyone else is a stranger. A login that ends in
`[bot]` is an app. `records` has issues and PRs, `repo` the repos, `server` the faults and the log of requests.
"""
