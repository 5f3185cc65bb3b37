#!/usr/bin/env python3
"""Checks Markdown pages. usage: .ci/docs.py PAGE...

Each cpp and c block must compile as a translation unit, each link must lead somewhere, and docs/api.md must have every public name.
"""
import re
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"^ *```(cpp|c)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
COMPILERS = {"cpp": ["g++", "-std=c++20", "-xc++"], "c": ["gcc", "-std=c99", "-xc", "-Werror=implicit"]}
HOSTS = ["imgui", "lua5.4", "sdl2", "bullet"]


def broken_links(page: Path) -> list[str]:
    def leads_somewhere(link: str) -> bool:
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.is_file() else []
        anchors = [re.sub(r"&\w+;|[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        return anchor in anchors if anchor else target.exists()

    links = re.findall(r"\]\(([^)\s]+)\)", BLOCK.sub("", page.read_text()))
    return [f"{page}: the link to {link} leads nowhere" for link in links if "://" not in link and not leads_somewhere(link)]


def unlisted_names() -> list[str]:
    """clang-format starts whatever a namespace declares in the first column."""
    names = set(re.findall(r"\bstrata_(\w+)(?=\(|\)\(|;)", (ROOT / "include/strata/strata.h").read_text()))
    for header in (ROOT / "include").rglob("*.hpp"):
        text = re.sub(r"^namespace ((?:\w+::)?detail\S*|tracy) {$.*?^}  // namespace \1$", "", header.read_text(), flags=re.MULTILINE | re.DOTALL)
        names.update(re.findall(r"^(?:class|struct|enum class|using|concept) (?:\[\[\w+\]\] )?([A-Z]\w+)(?= |;)", text, re.MULTILINE))
        names.update(re.findall(r"^(?!#|/|STRATA_DETAIL_WITH)\S[^(=\n]*? ([A-Z][a-z]\w+)\(", text, re.MULTILINE))
    listed = set(re.findall(r"\w+", " ".join(re.findall(r"`[^`]+`", (ROOT / "docs/api.md").read_text().replace("```", "`")))))
    return [f"docs/api.md lacks the public name {name}" for name in sorted(names - listed)]


def main() -> int:
    hosts = subprocess.run(["pkg-config", "--cflags", *HOSTS], check=True, stdout=subprocess.PIPE, text=True)
    compiled = failed = 0
    for page in sys.argv[1:]:
        text = Path(page).read_text()
        for block in BLOCK.finditer(text):
            line = text.count("\n", 0, block.start(2)) + 1
            run = subprocess.run(
                [*COMPILERS[block[1]], "-fsyntax-only", f"-I{ROOT / 'include'}", *hosts.stdout.split(), "-"],
                input=f'#line {line} "{page}"\n{textwrap.dedent(block[2])}', stderr=subprocess.PIPE, text=True)
            if run.returncode == 0:
                compiled += 1
            elif "yojimbo.h: No such file" in run.stderr:
                print(f"{page}:{line}: left out, since Debian has no yojimbo")
            else:
                failed += 1
                print(run.stderr)
    print(f"{compiled} blocks compiled, {failed} failed")
    faults = unlisted_names() + [fault for page in sys.argv[1:] for fault in broken_links(Path(page))]
    print(*faults, sep="\n")
    return 0 if compiled and not failed and not faults else 1


if __name__ == "__main__":
    sys.exit(main())
