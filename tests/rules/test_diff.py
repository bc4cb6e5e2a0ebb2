import pytest

from foundry_gh.core.files.diff import FileDiff, Hunk, parse_diff

PATCH = """diff --git a/a.py b/a.py
--- a/a.py
+++ b/a.py
@@ -1 +1 @@
+diff --git a/x b/x
@@ -9,0 +10 @@ def f():
+@@ -1 +1 @@
diff --git a/logo.png b/logo.png
Binary files differ
"""


def test_a_patch_is_split_at_its_own_headers_only():
    hunks = [Hunk("@@ -1 +1 @@", ["+diff --git a/x b/x"]), Hunk("@@ -9,0 +10 @@ def f():", ["+@@ -1 +1 @@"])]
    assert list(parse_diff(PATCH)) == [
        FileDiff("a/a.py b/a.py", ["--- a/a.py", "+++ b/a.py"], hunks),
        FileDiff("a/logo.png b/logo.png", ["Binary files differ"], []),
    ]
    assert list(parse_diff("")) == []


@pytest.mark.parametrize(
    ("header", "body", "numbered"),
    [
        ("@@ -3,2 +7,0 @@", ["-a", "-b"], [("removed", 3), ("removed", 4)]),
        ("@@ -3,0 +7,2 @@", ["+a", "+b"], [("added", 7), ("added", 8)]),
        ("@@ -3,3 +7,3 @@", [" a", " b", "-c", "+d"], [("same", 7), ("same", 8), ("removed", 5), ("added", 9)]),
        ("@@ -3 +7 @@", ["-a", "\\ No newline at end of file", "+a"], [("removed", 3), ("note", 0), ("added", 7)]),
        ("@@ -3", ["-a", "+b"], [("removed", 0), ("added", 0)]),
    ],
)
def test_lines_are_numbered_on_their_own_side(header, body, numbered):
    lines = list(Hunk(header, body).lines())
    assert [(line.kind, line.number) for line in lines] == numbered
    assert [line.text for line in lines] == body
