"""What a network costs on an accelerator, as tables, JSON, CSV and HTML."""

from .report import Report

__all__ = ["Report"]
