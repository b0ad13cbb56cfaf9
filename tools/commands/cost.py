"""Say what a network costs on an accelerator."""

from __future__ import annotations

import argparse
import json

from ...costmodel import CostModelError
from ...costmodel.reports.fusion import FusionReport
from ...costmodel.reports.report import VIEWS, Report, chosen_views
from ...ir import DiagnosticError, Operation
from ...passes import cost_hooks, run_pipeline
from ...passes.costing.estimation import cost_a_copy
from ...printer import to_text
from ..cli import UsageError
from ..costing import add_costing_options, add_formats, chosen_format, progress_bar, search_options, settings
from ..files import add_input, add_output, read_module, write_output

_FORMATS = {
    "json": "every figure as JSON",
    "csv": "a row for each layer",
    "html": "one page with charts",
    "annotate": "the input, with each op's cost beside it",
}


def _views(text: str) -> list[str]:
    try:
        return chosen_views(text)
    except CostModelError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def configure(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    add_output(parser)
    architectures = "eyeriss, gemmini, simba, tpuv1, one that the input defines, or a file"
    parser.add_argument("-a", "--arch", action="append", help=architectures)
    add_costing_options(parser)
    parser.add_argument("--show", type=_views, action="extend", metavar="VIEWS", help=f"all, or {', '.join(VIEWS)}")
    parser.add_argument("--explain", dest="show", action="append_const", const="explain", help="derive each count")
    parser.add_argument("--layer", help="give the views of this layer's mapping alone")
    parser.add_argument("--fused", action="store_true", help="show the totals with fusion beside those without")
    add_formats(parser, **_FORMATS)


def _format(args: argparse.Namespace) -> str:
    if not (args.show or args.layer):
        return chosen_format(args)
    if args.format:
        raise UsageError(f"--{args.format} does not go with --show, --explain or --layer")
    return "text"


def _render(report: Report, module: Operation, format: str, args: argparse.Namespace) -> str:
    match format:
        case "json":
            return json.dumps(report.to_dict(), indent=2) + "\n"
        case "csv":
            return report.to_csv()
        case "html":
            return report.to_html()
        case "annotate":
            return to_text(module, hooks=cost_hooks(module, report))
    default = ["factors", "tiles", "accesses", "latency", "energy"] if args.layer else ["summary"]
    try:
        return report.to_text(args.show or default, layer=args.layer)
    except CostModelError as error:
        raise DiagnosticError(str(error)) from None


def _cost(module: Operation, args: argparse.Namespace, fuse: bool = False) -> Report:
    (arch,) = args.arch or [None]
    with progress_bar("Mapping") as progress:
        return cost_a_copy(module, arch, settings(args, fuse), search_options(args), progress)


def _compare_fusion(module: Operation, format: str, args: argparse.Namespace) -> str:
    if args.show or args.layer or format not in ("text", "json"):
        raise UsageError("--fused gives totals as text or JSON; for other views, use -p to-linalg,fuse")
    report = FusionReport(_cost(module, args), _cost(module, args, fuse=True))
    return json.dumps(report.to_dict(), indent=2) + "\n" if format == "json" else str(report)


def run(args: argparse.Namespace) -> None:
    if args.arch and len(args.arch) > 1:
        raise UsageError("--arch is given more than once; to compare architectures, use 'stair sweep'")
    format, module = _format(args), read_module(args)
    if args.pipeline:
        run_pipeline(module, args.pipeline)
    if args.fused:
        write_output(args.output, _compare_fusion(module, format, args))
    else:
        write_output(args.output, _render(_cost(module, args), module, format, args))
