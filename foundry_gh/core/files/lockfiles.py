"""The hosts that a repo's lockfiles, and its package managers' settings, say that packages come from."""

import re
from fnmatch import fnmatchcase

from foundry_gh.core.network import Host, hosts_in

_URL = r"""(https?\\?://[^\s"'<>,#]+)"""
# What stands before such an address. These files also link to sponsors and home pages, which no install visits.
_BEFORE = {
    "package-lock.json npm-shrinkwrap.json": r'"resolved":\s*"(?:git\+)?',
    "yarn.lock": r'^\s*(?:resolved\s+"?(?:git\+)?|resolution:\s*"[^"\n]{1,214}@)',
    "pnpm-lock.yaml": r"""\b(?:tarball|repo):\s*['"]?""",
    "bun.lock": r'"(?:[^"\n]{1,214}@(?:git\+)?)?',
    ".npmrc .yarnrc .yarnrc.yml bunfig.toml": r"""^[^#;\n]{0,200}[rR]egistry(?:Server)?"?[\s=:]+['"]?""",
    "uv.lock poetry.lock pdm.lock pylock*.toml uv.toml Pipfile": r'\b(?:url|registry|git)\s*=\s*"',
    "pyproject.toml": r"""^\[\[tool\.\w+\.(?:index|source)\]\][^\[]{0,500}?\burl\s*=\s*['"]""",
    "Pipfile.lock": r'"(?:url|git|file)":\s*"',
    "*requirements*.txt pip.conf": r"^(?:[^#\n]{0,200}(?:index-url|find-links|-i|-f|-e|@)[\s=]+)?(?:git\+)?",
    "Cargo.lock": r'^source = "(?:sparse|git)\+',
    "Gemfile.lock Gemfile": r"""^\s*(?:remote:|source)\s*['"]?""",
    "composer.lock": r'"dist":\s*\{[^{}]{0,200}?"url":\s*"',
    "pubspec.lock": r'^\s*url:\s*"?',
    "pom.xml": r"<(?:repository|pluginRepository)>(?:(?!</\w*epository>)[\s\S]){0,500}?<url>\s*",
    "*.gradle *.gradle.kts": r"""\bmaven\s*(?:\(|\{[^{}]{0,200}?\b(?:url|setUrl)[\s=(]*(?:uri\()?)\s*['"]""",
    "*-wrapper.properties": r"^(?:distribution|wrapper)Url\s*=\s*",
    "[Nn]u[Gg]et.[Cc]onfig": r'<add [^<>]{0,200}value="',
}
_CARGO_SETTINGS = r'^\s*(?:index|registry)\s*=\s*"(?:sparse\+)?'


def _before(path: str) -> str:
    if f"/{path}".endswith(("/.cargo/config.toml", "/.cargo/config")):
        return _CARGO_SETTINGS
    name = path.rpartition("/")[2]
    return next((text for names, text in _BEFORE.items() if any(fnmatchcase(name, n) for n in names.split())), "")


def names_hosts(path: str) -> bool:
    return "node_modules/" not in path and bool(_before(path))


def hosts_named(path: str, text: str) -> set[Host]:
    urls = re.findall(f"(?:{_before(path)}){_URL}", text.removeprefix("\ufeff"), re.MULTILINE)
    sites = {"/".join(url.replace("\\", "").split("/")[:3]) for url in urls}
    return {host for host in hosts_in(sites) if "*" not in host.name}
