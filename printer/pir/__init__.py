"""Writes the text of Paddle's PIR."""

from .operations import write as write
