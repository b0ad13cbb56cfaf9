"""The ops of PIR's own core are lowered from the same table as Paddle's operators."""

from .pd_op import RULES as RULES
