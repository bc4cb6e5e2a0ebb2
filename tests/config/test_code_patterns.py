import sys

import pytest

from foundry_gh.config.code_patterns import as_rule, lines_matching
from foundry_gh.config.plan import read_plan
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.plan import CodePattern

PLAN = "goal: G\ntasks:\n  - id: a\n    instructions: I\n    acceptance:\n      forbids:\n"


def read(pattern="print($$$)", language="python"):
    text = f"{PLAN}        - language: {language}\n          pattern: '{pattern}'\n"
    return read_plan("plan.yml", text, ()).tasks[0].acceptance


@pytest.mark.parametrize(
    ("language", "pattern", "source"),
    [
        ("bash", "eval $A", "# eval a\neval b\n"),
        ("c", "gets($A)", "int main() {\n  if (gets(line)) return 1;\n}"),
        ("cpp", "delete $A", "void f() {\n  delete p;\n}"),
        ("csharp", "Console.WriteLine($$$)", "class A { void F() {\n  Console.WriteLine(1); } }"),
        ("elixir", "IO.inspect($A)", "x = 1\nIO.inspect(x)\n"),
        ("go", "fmt.Println($A)", "package a\nfunc f() { fmt.Println(1) }\n"),
        ("go", "func $F() error { $$$ }", "package a\nfunc g() error { return nil }\n"),
        ("java", "System.out.println($A)", "class A { void f() {\n  System.out.println(1); } }"),
        ("javascript", "$A == $B", "a === b;\nif (a == b) {}"),
        ("kotlin", "$A!!", "val a = b\nval c = d!!\n"),
        ("lua", "print($A)", "x = 1\nprint(x)\n"),
        ("php", "var_dump($A)", "<?php\nvar_dump($x);"),
        ("python", "print($$$)", "# print(1)\nprint(1,\n  2)\ns = 'print(1)'"),
        ("python", "def redeem($$$): $$$", "def other(): pass\ndef redeem(a, b):\n  a()\n  return b"),
        ("python", "$CARD.redeem($$$)", "# card.redeem()\ntotal: int = cart.card.redeem(a,\n  b)"),
        ("ruby", "binding.pry", "x = 1\nbinding.pry\n"),
        ("rust", "$A.unwrap()", "fn f() {\n  let a = b().unwrap(); }"),
        ("scala", "println($A)", "object A {\n  println(1) }"),
        ("swift", "print($A)", "let a = 1\nprint(a)\n"),
        ("tsx", "<b>$A</b>", "let a;\nlet c = <b>text</b>;"),
        ("typescript", "$A as any", "let a = b as string;\nlet c = d as any;"),
    ],
)
def test_a_pattern_is_found_in_code_and_not_in_comments_or_strings(language, pattern, source):
    (code,) = read(pattern, language).forbids
    assert lines_matching(code, as_rule(code), "file", source) == [2]


def test_typescript_takes_in_tsx_files():
    code = CodePattern("$A as any", "typescript")
    assert lines_matching(code, as_rule(code), "a.tsx", "let a = <b>{c as any}</b>;") == [1]


@pytest.mark.parametrize(
    ("pattern", "language"),
    [
        ("print($A", "python"),
        ("a; b", "python"),
        ("$$$", "python"),
        ("f(", "go"),
        ("if (a) {", "java"),
        ("(" * 999, "c"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_pattern_is_refused_with_its_line(pattern, language):
    with pytest.raises(FoundryError, match=r"plan\.yml, line 8: that is no pattern in"):
        read(pattern, language)


def test_an_unknown_language_is_refused_with_its_line():
    with pytest.raises(FoundryError, match=r"line 7: unknown language 'pyton'\. Did you mean python"):
        read(language="pyton")
    assert read(language="Py").mechanical == ["No python file has the pattern `print($$$)`"]


def test_a_missing_extra_is_refused_with_its_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "ast_grep_py", None)
    with pytest.raises(FoundryError, match=r"line 8: .*foundry-gh\[patterns\]"):
        read()
