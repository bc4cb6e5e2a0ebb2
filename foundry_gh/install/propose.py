"""Offering files to a repo as a PR, such as the review workflows."""

from collections.abc import Mapping

from msgspec import Struct

from foundry_gh.core.branches import prefix_of
from foundry_gh.core.ci.checks import OWN_WORKFLOWS, REVIEW_WORKFLOWS, namesakes
from foundry_gh.core.digest import digest
from foundry_gh.core.errors import FoundryError, Refused
from foundry_gh.core.text import listed
from foundry_gh.engine.branches import require_creatable
from foundry_gh.engine.cases import policy_of
from foundry_gh.engine.context import Engine
from foundry_gh.engine.intake import writable
from foundry_gh.engine.names import find_project
from foundry_gh.github import reads, writes
from foundry_gh.install.workflows import REVIEWER_SECRETS, render_workflows
from foundry_gh.operations.specs import ResolvedRepo, resolve_repo

NO_PUBLIC_GATE = (
    "On a public repo anyone's PR could run code on your self-hosted runner, so it gets no gate. "
    "Run `foundry daemon` instead, or `foundry orchestrate` from cron."
)


class CiInstallation(Struct, frozen=True):
    pr_url: str | None
    """The PR's address, or None if the repo is up to date."""
    files: list[str]
    missing_secrets: list[str] | None
    """The reviewers' secrets that the repo lacks, or None if the token may not list secrets."""
    remark: str | None


def propose(engine: Engine, resolved: ResolvedRepo, files: Mapping[str, str], title: str, body: str) -> str | None:
    """Open one PR with the files, however often asked. Return its address, or None if the repo has them already."""
    repo, clone = writable(resolved.repo), engine.clone(resolved.repo, resolved.project.checkout)
    if not (base := clone.fetch(repo.default_branch).get(repo.default_branch)):
        raise FoundryError(f"{repo.name} has no commits. Push one first.")
    present = {path: clone.read(base, path) for path in sorted(files)}
    changed = {path: text.encode() for path, text in files.items() if present[path] != text}
    if not changed:
        return None
    # Named for what it replaces too, or the branch of a PR that was merged long ago would be offered again.
    branch = f"{prefix_of(policy_of(engine, repo)[0], engine.settings)}setup-{digest(dict(files), present)[:7]}"
    if branch not in clone.fetch(branch):
        require_creatable(engine, clone, repo.name, branch)
        clone.push(clone.commit_files(base, changed, title), branch, None)
    return writes.open_pull_request(
        engine.github, repo.name, branch=branch, base=repo.default_branch, title=title, body=body
    ).url


def missing_secrets(engine: Engine, repo_name: str, reviewers: tuple[str, ...]) -> list[str] | None:
    present = reads.secret_names(engine.github, repo_name)
    if present is None:
        return None
    return [" or ".join(REVIEWER_SECRETS[name]) for name in reviewers if not present & set(REVIEWER_SECRETS[name])]


def install_ci(engine: Engine, repo_name: str, gate: bool | None, *, overwrite: bool = False) -> CiInstallation:
    """Propose Foundry's workflows. If `gate` is None, a private repo gets the gate and a public one does not.

    Somebody else's workflow that has the file name of one of them stays, unless `overwrite` is set.
    """
    resolved = resolve_repo(engine, find_project(engine, repo_name))
    repo = resolved.repo
    if gate and not repo.private:
        raise Refused(NO_PUBLIC_GATE)
    policy, policy_error = policy_of(engine, repo)
    if policy_error:
        raise FoundryError(policy_error)
    names = [w.name for w in repo.workflows if w.file not in OWN_WORKFLOWS]
    left_out = [] if overwrite else namesakes(repo, policy.reviewers)
    reviewers = tuple(name for name in policy.reviewers if name not in left_out)
    files = render_workflows(ci_workflow_names=names, reviewers=reviewers, gate=repo.private and gate is not False)
    missing = missing_secrets(engine, repo.name, reviewers)
    remarks = [] if repo.private or gate is False else [NO_PUBLIC_GATE]
    if left_out:
        remarks.append(
            f"{listed(REVIEW_WORKFLOWS[name] for name in left_out)} is not Foundry's and was left as it is, so "
            f"{listed(left_out)} does not review for Foundry in Actions. Rename that file and run this again, "
            f"or replace it: foundry ci install {repo.name} --overwrite"
        )
    body = ["Adds or updates Foundry's workflows. Each reviewer posts its verdict on every commit of a PR."]
    body += [f"Before merging, add these Actions secrets: {'; '.join(missing)}."] if missing else []
    url = propose(engine, resolved, files, "ci: add or update Foundry's workflows", "\n\n".join(body))
    return CiInstallation(url, sorted(files), missing, " ".join(remarks) or None)
