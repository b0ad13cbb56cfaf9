"""The entry point of `stair`. It imports next to nothing, so that Ctrl-C is quiet from the start."""

import sys

_INTERRUPTED = 130


def main() -> int:
    try:
        from . import cli

        return cli.main()
    except KeyboardInterrupt:
        return _INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
