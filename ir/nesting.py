"""Running deeply nested work without Python's call stack."""

from collections.abc import Iterator

Steps = Iterator["Steps"]


def run_nested(steps: Steps) -> None:
    """Run a generator that yields other generators where a plain function would call itself."""
    stack = [steps]
    while stack:
        inner = next(stack[-1], None)
        if inner is None:
            stack.pop()
        else:
            stack.append(inner)
