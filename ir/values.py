"""SSA values and their use lists."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .locations import Location
from .terms import Printable, Type

if TYPE_CHECKING:
    from .blocks import Block
    from .operation import Operation


class Value(Printable):
    """`name` is what it prints as, without the `%`. The printer makes it unique where it has to."""

    __slots__ = ("_users", "name", "type")

    def __init__(self, type: Type, name: str | None = None) -> None:
        self.type = type
        self.name: str | None = name
        self._users: dict[Operation, None] = {}

    @property
    def op(self) -> Operation | None:
        """The op that this value is a result of."""
        return None

    @property
    def block(self) -> Block | None:
        """The block that defines this value."""
        return None

    @property
    def users(self) -> list[Operation]:
        """Each op that uses this value, once."""
        return list(self._users)

    @property
    def is_used(self) -> bool:
        return bool(self._users)

    @property
    def uses(self) -> Iterator[tuple[Operation, int]]:
        """Each user, with the position of this value among its operands."""
        return ((user, at) for user in self.users for at, operand in enumerate(user.operands) if operand is self)

    def replace_uses(self, other: Value) -> None:
        """Make every user of this value use `other`."""
        if other is self:
            return
        for user in self._users:
            user._operands = tuple([other if operand is self else operand for operand in user._operands])
        other._users.update(self._users)
        self._users = {}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} %{self.name or '?'}: {self.type}>"


class OpResult(Value):
    __slots__ = ("index", "owner")

    def __init__(self, type: Type, owner: Operation, index: int) -> None:
        self.type = type
        self.name: str | None = None
        self._users = {}
        self.owner = owner
        self.index = index

    @property
    def op(self) -> Operation:
        return self.owner

    @property
    def block(self) -> Block | None:
        return self.owner.parent

    @property
    def location(self) -> Location:
        return self.owner.location


class BlockArgument(Value):
    """A positional argument, or with a `keyword` a keyword argument."""

    __slots__ = ("index", "keyword", "location", "owner")

    def __init__(self, type: Type, owner: Block, index: int, location: Location, keyword: str | None = None) -> None:
        super().__init__(type)
        self.owner = owner
        self.index = index
        self.location = location
        self.keyword = keyword

    @property
    def block(self) -> Block:
        return self.owner
