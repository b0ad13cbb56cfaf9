"""IR to text."""

from .api import to_text
from .base import PrintHooks
from .highlighting import COLOUR_HOOKS, to_html

__all__ = ["COLOUR_HOOKS", "PrintHooks", "to_html", "to_text"]
