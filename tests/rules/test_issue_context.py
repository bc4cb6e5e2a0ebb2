import pytest

from foundry_gh.core.issue_context import (
    as_text,
    image_type,
    is_githubs,
    may_quote,
    references_in,
    shortened,
    uploads_in,
)

COM, GHES = "https://github.com", "https://git.example"


@pytest.mark.parametrize(
    ("url", "site", "own"),
    [
        ("https://github.com/a", COM, True),
        ("https://objects.githubusercontent.com/a", COM, True),
        ("https://github-production-user-asset-6210df.s3.amazonaws.com/a", COM, True),
        ("https://github-production-user-asset-1.s3.amazonaws.com/a", COM, False),
        ("http://github.com/a", COM, False),
        ("https://github.com.example/a", COM, False),
        ("https://github.com@a.example/a", COM, False),
        ("https://github.com:8443/a", COM, False),
        ("https://media.git.example/a", GHES, True),
        ("https://notgit.example/a", GHES, False),
        ("https://github.com/a", GHES, False),
    ],
)
def test_only_githubs_own_hosts_are_asked(url, site, own):
    assert is_githubs(url, site) is own


@pytest.mark.parametrize(
    ("url", "upload"),
    [
        (f"{COM}/user-attachments/assets/0a-1b", True),
        (f"{COM}/user-attachments/files/1/a.log", True),
        (f"{COM}/a/b/assets/1/0a-1b", True),
        ("https://user-images.githubusercontent.com/1/a.png", True),
        (f"{COM}/user-attachments/files/1/../../../a/b/raw/main/c", False),
        ("https://raw.githubusercontent.com/a/b/main/c.png", False),
    ],
)
def test_only_uploads_are_fetched(url, upload):
    assert uploads_in(f'See {url}. <img src="{url}">', COM) == [url] * upload


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("#1, (#1) and GH-2", ["a/b#1", "a/b#2"]),
        (f"C/d#3 {COM}/e/f/pull/4/files", ["c/d#3", "e/f#4"]),
        ("`#1` a#2 &#3; #4a https://a.example/b?c=#5", []),
    ],
)
def test_references_are_what_github_links(text, found):
    assert list(map(str, references_in(text, COM, "a/b"))) == found


@pytest.mark.parametrize(
    ("source", "private", "into_private", "allowed"),
    [("z/c", False, False, True), ("a/c", True, False, False), ("A/c", True, True, True), ("z/c", True, True, False)],
)
def test_private_text_stays_with_its_owner(source, private, into_private, allowed):
    assert may_quote(source, private, "a/b", into_private) is allowed


def test_an_upload_is_known_by_its_bytes():
    assert [image_type(data) for data in (b"\xff\xd8\xff", b"RIFF\n123WEBP", b"<svg")] == [
        "image/jpeg",
        "image/webp",
        None,
    ]
    assert [as_text(data) for data in ("é".encode("utf-16"), "é".encode("utf-8-sig"), b"PK\0")] == ["é", "é", None]


def test_a_long_log_keeps_both_ends():
    assert shortened("a" * 20_000) == "a" * 20_000
    assert shortened("a" * 10_001 + "b" * 10_001) == f"{'a' * 10_000}\n[2 characters are left out here]\n{'b' * 10_000}"
