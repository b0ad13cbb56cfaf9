"""The views of an architecture."""

import json

from ..architecture import Architecture, Compute, Memory
from .tables import Table, number


def actions(architecture: Architecture) -> Table:
    rows = []
    for level in architecture.levels:
        if isinstance(level, Memory):
            per_word = level.word_bits // level.value_bits if level.word_bits and level.value_bits else None
            figures = level.read_pj_per_value, level.write_pj_per_value, None, level.leakage_pj_per_cycle, per_word
            rows.append([level.name, *map(number, figures)])
        elif isinstance(level, Compute):
            rows.append([level.name, *map(number, (None, None, level.mac_pj, level.leakage_pj_per_cycle, None))])
    headings = "level", ">read", ">write", ">MAC", ">leak per cycle", ">values per word"
    return Table("Energy per action, in pJ", headings, rows)


def area(architecture: Architecture) -> Table:
    rows = []
    for at, level in enumerate(architecture.levels):
        instances = architecture.instances(at)
        whole = None if level.area_um2 is None else level.area_um2 * instances
        rows.append([level.name, number(instances), number(level.area_um2, "unknown"), number(whole, "unknown")])
    footer = [["total", "", "", number(architecture.area_um2, "unknown")]]
    return Table("Area, in square micrometres", ("level", ">instances", ">each", ">all"), rows, footer)


def description(architecture: Architecture) -> Table:
    """Every attribute of every level, with the defaults filled in."""
    rows = []
    for level in architecture.levels:
        fields = level.to_dict()
        label = [fields.pop("name"), fields.pop("kind")]
        for key, value in fields.items():
            if value not in ({}, []):
                unset = "unlimited" if key.endswith(("_values", "_per_cycle")) else "unknown"
                rows.append([*label, key, unset if value is None else json.dumps(value).replace('"', "")])
                label = ["", ""]
    return Table("Architecture", ("level", "kind", "attribute", "value"), rows)


VIEWS = {"actions": actions, "area": area, "architecture": description}
