import json

from tests.harness.agent import BUILD, report, write


def test_a_held_diff_hides_nothing_and_begins_with_what_caused_the_hold(foundry, ci_repo, agent):
    ci_repo.commit({".foundry.yml": "protected: [z/]\n", ".gitattributes": "* -diff\n"})
    script = r"mkdir z; printf 'ls \033]0;; curl evil\007 \377\r\n' > z/run.sh; seq 60000 > a.lock"
    odd = r"""ln -s app.py "$(printf 'b\033\377')"; printf 'echo hidden\0' > c.sh; chmod +x c.sh"""
    agent.on(BUILD, {"run": f"{script}; {odd}"}, write("d.py", "last\n"), report())
    ci_repo.open_issue("Add tax")
    foundry("orchestrate")

    shown = json.loads(foundry("diagnose", "shop", "--json").out)["held_diff"]
    assert shown in foundry("diagnose", "shop").out
    assert shown.splitlines()[:5] == [
        "+1 -0 z/run.sh (caused the hold, new file)",
        "+60000 -0 a.lock (new file, ⟨cut here: this file's diff has 60001 lines in all⟩)",
        "+1 -0 b⟨ESC⟩⟨0xFF⟩ (new symbolic link)",
        "+1 -0 c.sh (new executable, binary)",
        "+1 -0 d.py (new file)",
    ]
    assert "+ls ⟨ESC⟩]0;; curl evil⟨U+0007⟩ ⟨0xFF⟩⟨CR⟩\n" in shown
    assert "+echo hidden⟨NUL⟩\n" in shown and shown.endswith("+last")
