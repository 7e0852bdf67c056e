"""The generated completions, in real shells, and the manual pages."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support.paths import BUILD, MODELS

SHARE = BUILD / "share"

BASH = """
source "$1/bash-completion/completions/${2%% *}"
read -ra COMP_WORDS <<<"${2//=/ = }"
[[ $2 == *' ' ]] && COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
"_${2%% *}"
printf '%s\n' "${COMPREPLY[@]}"
"""
FISH = """
source $argv[1]/fish/vendor_completions.d/(string split -f1 ' ' $argv[2]).fish
complete -C $argv[2] | cut -f1 | sed 's/^--[a-z-]*=//'
"""
# zsh completes only in its line editor, so one is started on a terminal, and notes what compadd is offered.
ZSH = r"""
export SHARE=$1 LINE=$2 ZDOTDIR=$HOME
cat > ~/.zshrc <<'END'
fpath=($SHARE/zsh/site-functions $fpath)
autoload compinit; compinit -u
compadd() {
    local -a found
    [[ ${@[1,(i)(-|--)]} == *-(O|A|D)\ * ]] ||
        { builtin compadd -O found "$@"; print -rl -- $found >> ~/offers }
    builtin compadd "$@"
}
zle-line-init() { LBUFFER=$LINE; zle complete-word; kill -KILL $$ }
unsetopt autolist; zle -N zle-line-init
END
zmodload zsh/zpty
zpty shell 'exec zsh -d -i'
while zpty -r shell text; do :; done
cat ~/offers; rm ~/offers
"""
SHELLS = {"bash": ["-c", BASH, "bash"], "fish": ["--no-config", "-c", FISH], "zsh": ["-f", "-c", ZSH, "zsh"]}


def run(smelt, *command, folder=None):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    env = smelt.env | {"PATH": f"{BUILD / 'bin'}{os.pathsep}{os.environ['PATH']}", "TERM": "vt100"}
    env |= {"HOME": str(smelt.folder), "LC_ALL": "C.UTF-8"}
    done = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def flags_in(help_text):
    return set(re.findall(r"^  (--[a-z0-9-]+)", help_text, re.MULTILINE))


@pytest.mark.parametrize("shell", SHELLS)
def test_completions(smelt, tmp_path, shell):
    def offers(line):
        words = run(smelt, shell, *SHELLS[shell], SHARE, line, folder=tmp_path).splitlines()
        return {word.rstrip("/") for word in words if word}

    job = smelt.compile(MODELS / "add" / "add.pbtxt", tmp_path / "my model.tflite")["job"][:12]
    (tmp_path / "my folder").mkdir()
    assert offers("smelt comp") == {"compile"}
    assert offers("smelt cache g") == {"gc"}
    assert offers("smelt compile --") == flags_in(smelt("compile", "--help").stdout)
    assert offers("smelt cache gc --") == flags_in(smelt("cache", "gc", "--help").stdout)
    assert offers("smeltd --") == flags_in(run(smelt, str(BUILD / "bin" / "smeltd"), "--help"))
    assert offers("smelt compile --target t") == offers("smelt compile a --target=t") == {"tflite", "tosa"}
    assert {word.replace("\\", "") for word in offers("smelt compile a --json my")} == {
        "my folder",
        "my model.tflite",
    }
    assert {word.replace("\\", "") for word in offers("smeltd --cache-dir my")} == {"my folder"}
    assert job in offers("smelt trace ")
    assert offers(f"smelt diff {job} canon") == offers(f"smelt ir {job} --after canon") == {"canonicalize"}


@pytest.mark.parametrize("command", [["smelt", "compile"], ["smelt", "ir"], ["smeltd"]])
def test_manual_pages_have_every_option(smelt, command):
    page = run(smelt, "groff", "-man", "-ww", "-Tutf8", "-P-cbou", SHARE / "man" / "man1" / f"{command[0]}.1")
    described = set(re.findall(r"^ +(--[a-z0-9-]+)", page.partition("\nOPTIONS\n")[2], re.MULTILINE))
    assert (
        {"--help"}
        < flags_in(run(smelt, str(BUILD / "bin" / command[0]), *command[1:], "--help"))
        <= described
    )
