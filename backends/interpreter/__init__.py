"""Runs IR on numpy. The ops of a dialect get their meanings in the module of that name, imported on first use."""

from .engine.loading import load as load
from .engine.meanings import meaning as meaning
