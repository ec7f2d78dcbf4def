"""Reading a manual's examples, and a command's options. It needs nothing of streamclust."""

import re


def pages(root):
    return [root / "README.md", *sorted((root / "docs").glob("*.md"))]


def examples(root, language):
    block = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [code for page in pages(root) for code in block.findall(page.read_text(encoding="utf-8"))]


def options(command, words=()):
    """Each option with the words before it, as in `speakers name --stream`, and with each of its choices."""
    found = [" ".join(words)]
    for parameter in command.params:
        usage, _ = parameter.get_help_record(command.context_class(command)) or ("", "")
        listed = re.search(r"[<\[]([\w-]+(\|[\w-]+)+)[>\]]", usage)
        for name in (each for each in parameter.opts if each.startswith("-")):
            found += (
                [" ".join([*words, name, choice]).strip() for choice in listed[1].split("|")]
                if listed
                else []
            )
            found.append(" ".join([*words, name]))
    for name, subcommand in getattr(command, "commands", {}).items():
        found += options(subcommand, (*words, name))
    return found
