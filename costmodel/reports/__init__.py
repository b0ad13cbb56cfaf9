"""What a network costs on an accelerator, as tables, JSON, CSV and HTML."""

from .entries import Layer, OtherWork, Uncounted
from .report import VIEWS, Report

__all__ = ["VIEWS", "Layer", "OtherWork", "Report", "Uncounted"]
