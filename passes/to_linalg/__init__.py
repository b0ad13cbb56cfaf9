"""The pass `to-linalg`: a driver, one table of rules for each front end, and the emitters that the rules share."""

from .driver import to_linalg as to_linalg
