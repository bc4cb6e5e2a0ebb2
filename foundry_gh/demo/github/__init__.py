"""A stand-in for GitHub on loopback, over real bare git repos, in which the demo and the tests tell stories.

    from foundry_gh.demo.github.server import GitHub

    with GitHub(folder, clock=time.time) as github:    # .url, .token (of .viewer, an admin), .actions_token
        shop = github.create_repo("acme/shop", {"app.py": "..."}, people={"sam": "read"})
        github.on_head.append(lambda pr: pr.check("test", "success"))    # plays CI
        issue = shop.open_issue("Add a dark theme", labels=["foundry"])
        ...                                                              # Foundry works
        shop.prs[0].verdict("claude", "changes", ["The toggle forgets its setting."])

People are logins, passed as `by=`. The default, `maria`, can write; anyone whom a repo does not list can only read;
`name[bot]` is an app, and `ghost` a deleted account. In `files`, None deletes a path.

GitHub       create_repo(name, files, default_branch=, private=, people=, merge_methods=, merge_queue=, secrets=,
                         free_plan=, checks_readable=); all but the first three can also be set later
             on_head (each is called with a PR that has just opened or has a new head), on_rerun (with a Rerun)
             requests (each has .write, .status and .name, such as `query Issues` or `PUT /repos/...`), reads, writes
             latency (seconds added to each request)
             faults: fail(status, match=, times=), lose_reply(...), partial(field, ...), rate_limit(...), heal().
             `match` is a regex for a request's name, or a function of the request; `times=None` is until heal()
Repo         path (its clone URL), name, id, issues, prs, reruns, branches, tip(branch), file(path, ref)
             open_issue(title, body, labels=, by=), open_pr(title, files, body=, branch=, by=, fork=, draft=)
             push(files, branch=, by=, message=), check(...) and status(...) on the default branch, rename(name)
             protect(required_checks=, up_to_date=, approvals=, resolve_threads=, signed_commits=, merge_methods=,
                     classic=)
Issue        id, number, url, title, body, state (OPEN or CLOSED), labels, comments
             label(name), unlabel(name), edit(body), rename(title), comment(body), close(), reopen(), delete()
PullRequest  all of Issue (state can be MERGED), and head, branch, base, file(path), changed_files, commits, reviews,
             threads, conflicting, merge_state, in_queue, merge_method, merged_by
             push(files, by=, message=, force=)
             check(name, result, workflow=, event=, log=, summary=, sha=), where `result` is GitHub's word (success,
             failure, in_progress, cancelled, action_required, ...); status(context, state, description, sha=)
             verdict(reviewer, verdict, findings, summary=, sha=), as Foundry's workflows post one
             review(state, body, inline=[(path, line, text)], by=, sha=)
             merge(method, by=), eject(reason, failed=); set draft, or computing (mergeability is unknown)
Comment      id, author, body; edit(body), delete(). A Review also has state and commit
Thread       id, path, line, resolved, comments; reply(body), resolve()

Callbacks run at the next request, or when `head` is read, and must not themselves call the API.
"""
