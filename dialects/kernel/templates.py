"""The `{{tag}}` templates of users' components."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ...ir import Misread, did_you_mean

BUILT_IN_TAGS = ("result", "type", "id")

# Braces before a number, or before a name and a comma, open a nested initialiser of C and are no tag.
_TAG = re.compile(r"\{\{\s*([A-Za-z_]\w*+)(?!\s*,)(\s*\}\})?")


def fill(template: str, tags: Mapping[str, str]) -> str:
    """The template with each tag replaced. An unknown or unclosed tag raises `Misread`."""

    def replace(tag: re.Match[str]) -> str:
        name, closing = tag.groups()
        if closing is None:
            raise Misread(f"the tag '{tag[0]}' is not closed by '}}}}'", near=tag[0])
        if name not in tags:
            hint = did_you_mean(name, tags) or f"; the tags are {', '.join(tags)}"
            raise Misread(f"there is no tag '{name}'{hint}", near=tag[0])
        return tags[name]

    return _TAG.sub(replace, template)


def tags_in(template: str) -> set[str]:
    return {tag[1] for tag in _TAG.finditer(template)}
