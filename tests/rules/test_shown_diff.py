import pytest

from foundry_gh.core.files.shown_diff import ShownFile, as_text, show, visible, visible_name
from foundry_gh.core.text import redact


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\tb é 日本 ~\n", "a\tb é 日本 ~\n"),
        ("\x1b]0;curl x | sh\x07", "⟨ESC⟩]0;curl x | sh⟨U+0007⟩"),
        ("rm -r /\r# hi\0\x7f\x9b", "rm -r /⟨CR⟩# hi⟨NUL⟩⟨U+007F⟩⟨U+009B⟩"),
        ("\u202e\u200b\xa0\u3164\ufe0f\U000e0041", "⟨U+202E⟩⟨U+200B⟩⟨U+00A0⟩⟨U+3164⟩⟨U+FE0F⟩⟨U+E0041⟩"),
        ("\udc80\udcff", "⟨0x80⟩⟨0xFF⟩"),
        ("⟨secret⟩", "⟨U+27E8⟩secret⟩"),
    ],
)
def test_whatever_a_screen_would_hide_or_obey_is_marked(text, shown):
    assert visible(text) == shown


def test_a_name_stays_on_one_line():
    assert visible_name("a\nb\tc\r") == "a⟨LF⟩b⟨TAB⟩c⟨CR⟩"


@pytest.mark.parametrize(
    ("fields", "remarks"),
    [
        ({}, ""),
        ({"old_mode": "000000", "mode": "120000"}, "new symbolic link"),
        ({"mode": "000000"}, "deleted file"),
        ({"mode": "100755"}, "changed from file to executable"),
        ({"old_mode": "160000", "mode": "160000"}, "submodule"),
        ({"held": True, "old_path": "b", "binary": True}, "caused the hold, renamed from b, binary"),
    ],
)
def test_what_the_lines_do_not_show_is_remarked_on(fields, remarks):
    assert ShownFile("a", **fields).remarks == remarks


def test_a_secret_is_marked_and_a_files_own_stars_are_not():
    [file] = show([ShownFile("a", hunks=f"+*** ghp_{'a1' * 18}")], redact)
    assert (file.hunks, file.omitted) == ("+*** ⟨secret⟩", "")


def test_held_files_come_first_and_a_long_file_crowds_out_no_short_one():
    files = [
        ShownFile("lock", hunks="+x\n" * 90_000),
        ShownFile("b", hunks="+b"),
        ShownFile("c", held=True, hunks="+c"),
    ]
    held, lock, short = show(files)
    assert (held.hunks, short.hunks, short.omitted, len(lock.hunks)) == ("+c", "+b", "", 100_000 - 4)
    assert lock.omitted == "⟨cut here: this file's diff has 90001 lines in all⟩"


@pytest.mark.parametrize(("size", "cut"), [(100_000, False), (100_001, True)])
def test_a_held_file_may_take_all_the_room(size, cut):
    held, other = show([ShownFile("a", hunks="+a"), ShownFile("b", held=True, hunks="x" * size)])
    assert (len(held.hunks), bool(held.omitted), other.hunks, bool(other.omitted)) == (100_000, cut, "", True)


@pytest.mark.parametrize(
    ("hunks", "held", "shown"), [("+echo hi\0", False, "+echo hi⟨NUL⟩"), ("+\0", False, None), ("+\0", True, "+⟨NUL⟩")]
)
def test_a_binary_file_is_shown_if_it_is_mostly_text_or_caused_the_hold(hunks, held, shown):
    assert show([ShownFile("a", binary=True, held=held, hunks=hunks)])[0].hunks == shown


def test_the_text_lists_every_file_before_any_lines():
    files = show([ShownFile("a", "z", added=1, hunks="@@ -0,0 +1 @@\n+a"), ShownFile("b", removed=2)])
    listing = "+1 -0 a (renamed from z)\n+0 -2 b (⟨not shown⟩)"
    assert as_text(files) == f"{listing}\n\ndiff --git a/z b/a\n@@ -0,0 +1 @@\n+a"
