"""Where the user's package managers download from, without their credentials.

A task's home gets these settings, or each tool would turn to its public registry without a word. Settings are picked by
name, so one that is not known here, and may be a secret, stays outside.
"""

import configparser
import re
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from xml.etree import ElementTree

import msgspec

from foundry_gh.config.environment import REGISTRY_VARIABLES, user_home
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.settings import Settings
from foundry_gh.core.text import one_line
from foundry_gh.sandbox.toolchains import users_place

_ROOT = Path("/")
_KEPT = re.compile(
    r"(@.+:)?registry|strict-?ssl|cafile|npmRegistryServer|unsafeHttpWhitelist"
    r"|(extra-)?index(-url|-strategy)?|trusted-host|find-links|no-index|cert|native-tls|allow-insecure-host"
    r"|python-install-mirror|url|name|default|explicit|format|replace-with|local-registry|directory"
    r"|GO(PROXY|PRIVATE|NOPROXY|SUMDB|NOSUMDB|INSECURE)|:?sources|gem|install|BUNDLE-MIRROR--.+",
    re.IGNORECASE,
)
_MAVEN_KEPT = {
    "settings": ("mirrors", "profiles", "activeProfiles", "offline"),
    "profile": ("id", "activation", "properties", "repositories", "pluginRepositories"),
    "activation": ("activeByDefault", "jdk", "os", "file", "property"),
}
_LINE = re.compile(r"""\s*["']?(?P<key>[^\s="'#;]+)["']?\s*[=\s]\s*(?P<value>.*?)\s*""")
_URL = re.compile(r"""https?://[^\s"'<>,|\\]+""")
_PATH = re.compile(r"""(?:[=\s"']|file://)(/\w[^\s"'<>,]*)""")
_SIGN_IN = re.compile(r"""(?<=://)[^\s/"'<>]*@""")
_QUERY = re.compile(r"""(://[^\s"'<>,|?]+)\?[^\s"'<>,|]*""")
_GRADLE_TEXT = re.compile(r"""//[^\n]*|/\*.*?\*/|("{3}|'{3}|"|')((?:\\.|.)*?)\1""", re.DOTALL)


def _without_sign_in(text: str) -> str:
    return _QUERY.sub(r"\1", _SIGN_IN.sub("", text))


def _is_kept(key: str) -> bool:
    return bool(_KEPT.fullmatch(key.replace("_", "-")))


def _lines(text: str, settings: Settings) -> str:
    """Filter `key=value` lines. A token that is only the name of a variable in AGENT_ENV is no secret, and stays."""
    references = {f"${{{name}}}" for name in settings.agent_env}
    lines = filter(None, map(_LINE.fullmatch, text.splitlines()))
    return "".join(f"{line[0]}\n" for line in lines if _is_kept(line["key"]) or line["value"].strip('"') in references)


def _properties(text: str, _: Settings) -> str:
    lines = filter(None, map(_LINE.fullmatch, text.replace("\\:", ":").splitlines()))
    about_registries = (line for line in lines if re.search("repo|mirror|maven|nexus|artifactory", line[0], re.I))
    return "".join(f"{line[0]}\n" for line in about_registries if _URL.fullmatch(line["value"]))


def _ini(text: str, _: Settings) -> str:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    kept = ""
    for section, values in _pruned({name: dict(parser[name]) for name in parser.sections()}).items():
        kept += f"[{section}]\n" + "".join(f"{key} = {' '.join(value.split())}\n" for key, value in values.items())
    return kept


def _toml(text: str, _: Settings) -> str:
    return msgspec.toml.encode(_pruned(msgspec.toml.decode(text))).decode()


def _yaml(text: str, _: Settings) -> str:
    kept = _pruned(msgspec.yaml.decode(text))
    return msgspec.yaml.encode(kept).decode() if kept else ""


def _mise(text: str, _: Settings) -> str:
    """Keep the versions that the user chose, without which a shim runs the system's program, and any mirrors."""
    config = msgspec.toml.decode(text)
    chosen = {key: value for key, value in config.get("settings", {}).items() if re.search("idiomatic|mirror", key)}
    return msgspec.toml.encode({"tools": config.get("tools", {}), "settings": chosen}).decode()


def _pruned(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        # A scope or a registry has a name of the user's choosing, and may be just an address.
        named = key in ("scopes", "registries")
        items = {name: _pruned(item, "url" if named else str(name)) for name, item in value.items()}
        return {name: item for name, item in items.items() if item not in (None, {}, [])}
    if isinstance(value, list):
        return [kept for item in value if (kept := _pruned(item, key)) not in (None, {})]
    return value if _is_kept(key) else None


def _maven(text: str, _: Settings) -> str:
    root = ElementTree.fromstring(text.lstrip())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib.clear()
    for element in list(root.iter()):
        if names := _MAVEN_KEPT.get(element.tag):
            element[:] = [child for child in element if child.tag in names]
    # Of the properties, only those that an address is made of.
    addresses = " ".join(url.text or "" for url in root.iter("url"))
    for properties in root.iter("properties"):
        properties[:] = [child for child in properties if f"${{{child.tag}}}" in addresses]
    return ElementTree.tostring(root, encoding="unicode")


def _gradle(text: str, _: Settings) -> str:
    """Keep the code of a script that chooses repositories. Any comment or string but an address may be a password."""

    def blank(match: re.Match[str]) -> str:
        return "" if not match[1] else match[0] if _URL.fullmatch(match[2]) else '"hidden"'

    return _GRADLE_TEXT.sub(blank, text) if "repositories" in text else ""


_FILES: dict[str, Callable[[str, Settings], str]] = {
    **dict.fromkeys((".npmrc", ".yarnrc", ".config/pnpm/rc", "Library/Preferences/pnpm/rc"), _lines),
    **dict.fromkeys((".config/go/env", "Library/Application Support/go/env"), _lines),
    **dict.fromkeys((".config/pip/pip.conf", ".pip/pip.conf", "Library/Application Support/pip/pip.conf"), _ini),
    **dict.fromkeys((".config/uv/uv.toml", ".cargo/config.toml", ".cargo/config", ".bunfig.toml"), _toml),
    **dict.fromkeys((".config/pnpm/config.yaml", "Library/Preferences/pnpm/config.yaml", ".yarnrc.yml"), _yaml),
    **dict.fromkeys((".gemrc", ".config/gem/gemrc", ".bundle/config"), _yaml),
    **dict.fromkeys((".gradle/init.gradle", ".gradle/init.gradle.kts"), _gradle),
    ".gradle/gradle.properties": _properties,
    ".m2/settings.xml": _maven,
    ".config/mise/config.toml": _mise,
}


def registry_files(settings: Settings) -> dict[str, str]:
    """Return the text of each settings file for a task's home, by its path there."""
    scripts = users_place(settings.environ, ".gradle/init.d").glob("*.gradle*")
    machines = _machines_files(settings.environ)
    files = {}
    for name, keep in (_FILES | {f".gradle/init.d/{script.name}": _gradle for script in scripts}).items():
        paths = [*machines.get(name, ()), users_place(settings.environ, name)]
        texts = [_read(path, keep, settings) for path in paths if path.is_file()]
        if name == ".npmrc":
            texts += _scoped_variables(settings.environ)
        if texts := list(filter(None, texts)):
            files[name] = _without_sign_in(_merged(texts, keep, settings))
    return files


def _machines_files(environ: Mapping[str, str]) -> dict[str, list[Path]]:
    """List the files that a tool reads before the user's own, weakest first. The sandbox hides these too."""
    pips = ("etc/xdg/pip/pip.conf", "etc/pip.conf", "Library/Application Support/pip/pip.conf")
    return {
        ".npmrc": [_ROOT / "etc/npmrc", *_npms_global_file(environ)],
        ".pip/pip.conf": [_ROOT / name for name in pips],
        ".config/uv/uv.toml": [_ROOT / "etc/uv/uv.toml", _ROOT / "etc/xdg/uv/uv.toml"],
        ".gemrc": [_ROOT / "etc/gemrc"],
    }


def _npms_global_file(environ: Mapping[str, str]) -> list[Path]:
    """Find the file that `npm config set --global` writes. Unless it was moved, it is in Node's installation."""
    chosen = {}
    with suppress(OSError):
        lines = users_place(environ, ".npmrc").read_text("utf-8-sig", errors="replace").splitlines()
        chosen = {line["key"]: line["value"].strip("\"'") for line in map(_LINE.fullmatch, lines) if line}
    for key in ("globalconfig", "prefix"):
        if value := environ.get(f"NPM_CONFIG_{key.upper()}") or environ.get(f"npm_config_{key}") or chosen.get(key):
            path = user_home(environ) / re.sub(r"^(~|\$\{HOME\})/", "", value)
            return [path / "etc/npmrc" if key == "prefix" else path]
    node = shutil.which("node", path=environ.get("PATH"))
    # Homebrew's prefix is where the link to Node is, and anyone else's is where it leads.
    return [program.parent.parent / "etc/npmrc" for program in (Path(node), Path(node).resolve())] if node else []


def _scoped_variables(environ: Mapping[str, str]) -> list[str]:
    """Write variables such as npm_config_@acme:registry as lines of an .npmrc, since some shells drop such names."""
    scoped = {name: value for name, value in registry_variables(environ).items() if "@" in name}
    return [f"{name[name.index('@') :].lower()}={value}\n" for name, value in scoped.items()]


def _merged(texts: list[str], keep: Callable[[str, Settings], str], settings: Settings) -> str:
    """Make one file of several, in which the later ones win."""
    if len(texts) == 1:
        return texts[0]
    if keep is not _toml:
        return keep("".join(texts), settings)
    merged: dict[str, Any] = {}
    for text in texts:
        for key, value in msgspec.toml.decode(text).items():
            # uv joins its lists, and tries the first index first.
            merged[key] = [*value, *merged.get(key, ())] if isinstance(value, list) else value
    return msgspec.toml.encode(merged).decode()


def _read(path: Path, keep: Callable[[str, Settings], str], settings: Settings) -> str:
    try:
        text = path.read_text("utf-8-sig", errors="replace")
        return keep(text, settings) if text.strip() else ""
    except (OSError, configparser.Error, msgspec.DecodeError, ElementTree.ParseError) as error:
        # A parser's message may quote a line that holds a password.
        cause = one_line(error.strerror or "") if isinstance(error, OSError) else "its syntax is wrong"
        raise FoundryError(f"{path} may name your package registry, and cannot be read: {cause}. Mend it.") from None


def registry_variables(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: _without_sign_in(value) for name, value in environ.items() if REGISTRY_VARIABLES.fullmatch(name)}


def registry_paths(settings: Settings) -> list[Path]:
    """List the paths that these settings name, such as a company's certificate or a folder of packages."""
    texts = (*registry_files(settings).values(), *registry_variables(settings.environ).values())
    return [Path(name) for text in texts for name in _PATH.findall(f" {text}")]


def registry_hosts(settings: Settings) -> list[str]:
    """List the hosts that the user's own settings name, each with its port if it has one."""
    texts = (*registry_files(settings).values(), *registry_variables(settings.environ).values())
    return sorted({urlsplit(url).netloc.lower() for text in texts for url in _URL.findall(text)} - {""})
