"""Times the mapper beside FactorFlow's recorded runs, and beside ZigZag in this run.

    python benchmarks/mapper.py FOLDER

FOLDER holds architectures.json, workloads.json and mapper_baseline.json. All times are process CPU seconds of the
search alone. Each of Stair's searches runs in a new process, so nothing is cached from an earlier one.

ZigZag maps the Eyeriss layers onto its own `eyeriss_like` accelerator, which has the same 14 x 12 array, for the least
EDP and with the defaults of its API. Its cost model is another, so only its time compares.
"""

import argparse
import json
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import metadata, resources
from pathlib import Path

from stair.costmodel import Architecture, Workload, search

# ZigZag's names for the dimensions of a convolution and of a product.
ZIGZAG_DIMS = {"M": "K", "C": "C", "P": "OY", "Q": "OX", "R": "FY", "S": "FX", "K": "C", "N": "B"}
ZIGZAG_FREE_MAPPING = "- name: default\n  memory_operand_links: {O: O, W: I2, I: I1}\n"


def time_stair(workload, architecture):
    workload, architecture = Workload.from_dict(workload), Architecture.from_dict(architecture)
    start = time.process_time()
    result = search(workload, architecture)
    return time.process_time() - start, result.score, result.optimal


def zigzag_layer(workload):
    subscripts, relations = {}, []
    for operand, indices in workload.operands.items():
        subscripts[operand] = ""
        for index in indices:
            name = ZIGZAG_DIMS[index.dims[0]].lower()
            if index.is_sum:
                name = name.replace("o", "i")
                terms = (f"{factor}*{ZIGZAG_DIMS[dim].lower()}" for factor, dim in index.terms)
                relations.append(f"{name}={'+'.join(terms)}")
            subscripts[operand] += f"[{name}]"
    return {
        "id": 0,
        "operator_type": "Conv" if relations else "Gemm",
        "equation": "O{output}+=W{weight}*I{input}".format(**subscripts),
        "dimension_relations": relations,
        "loop_dims": [ZIGZAG_DIMS[dim] for dim in workload.sizes],
        "loop_sizes": list(workload.sizes.values()),
        "operand_precision": {"I": 8, "W": 8, "O": 16, "O_final": 8},
        "operand_source": {"I": 0, "W": 0},
    }


def time_zigzag(workload):
    """The stages of `get_hardware_performance_zigzag`, without those that draw and save results."""
    from zigzag import api

    stages = [
        api.WorkloadParserStage,
        api.AcceleratorParserStage,
        api.WorkloadStage,
        api.MinimalEDPStage,
        api.SpatialMappingGeneratorStage,
        api.MinimalEDPStage,
        api.TemporalMappingGeneratorStage,
        api.CostModelStage,
    ]
    with tempfile.TemporaryDirectory() as folder:
        mapping = Path(folder, "mapping.yaml")
        mapping.write_text(ZIGZAG_FREE_MAPPING)
        pipeline = api.MainStage(
            stages,
            accelerator=str(resources.files("zigzag") / "inputs/hardware/eyeriss_like.yaml"),
            workload=[zigzag_layer(Workload.from_dict(workload))],
            mapping=str(mapping),
            loma_lpf_limit=6,
            loma_show_progress_bar=False,
            nb_mappings_generated=3,
            access_same_data_considered_as_no_access=True,
            temporal_mapping_type=api.TemporalMappingType("uneven"),
        )
        start = time.process_time()
        pipeline.run()
        return time.process_time() - start


def measure(folder, with_zigzag):
    architectures, workloads = (
        json.loads((folder / f"{name}.json").read_text())[name] for name in ("architectures", "workloads")
    )
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        for pair in json.loads((folder / "mapper_baseline.json").read_text())["pairs"]:
            workload, architecture = workloads[pair["workload"]], architectures[pair["architecture"]]
            seconds, edp, optimal = fresh.submit(time_stair, workload, architecture).result()
            compared = with_zigzag and pair["architecture"].startswith("eyeriss")
            yield {
                "name": f"{pair['architecture']} {pair['workload']}",
                "stair": seconds,
                "factorflow": min(run["cpu_seconds"] for run in pair["runs"] if not run.get("timed_out")),
                "zigzag": time_zigzag(workload) if compared else None,
                "edp": pair["best_edp_pj_cycles"] and edp / pair["best_edp_pj_cycles"],
                "optimal": optimal,
            }


def print_summary(rows):
    seconds = [row["stair"] for row in rows]
    proven = sum(row["optimal"] for row in rows)
    print(
        f"\nStair: median {statistics.median(seconds):.3f} s, most {max(seconds):.3f} s; {proven} of {len(rows)} proven"
    )
    for peer, title in (("factorflow", "FactorFlow's quickest recorded run"), ("zigzag", "ZigZag in this run")):
        if timed := [row for row in rows if row[peer]]:
            ratios = [row[peer] / row["stair"] for row in timed]
            print(
                f"{title}: median {statistics.median(row[peer] for row in timed):.2f} s on {len(timed)} pairs; "
                f"Stair is {statistics.median(ratios):.0f} times as fast at the median, and {min(ratios):.1f} at least"
            )
    edps = [row["edp"] for row in rows if row["edp"]]
    lower, higher = sum(edp < 1 - 1e-9 for edp in edps), sum(edp > 1 + 1e-9 for edp in edps)
    print(f"EDP against FactorFlow's best valid run: lower on {lower} of {len(edps)}, higher on {higher}", end="; ")
    print(f"the least ratio is {min(edps):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-zigzag", action="store_true", help="leave ZigZag out")
    arguments = parser.parse_args()
    if not arguments.no_zigzag:
        try:
            print(f"zigzag-dse {metadata.version('zigzag-dse')}")
        except metadata.PackageNotFoundError:
            parser.error("install zigzag-dse, or pass --no-zigzag")

    columns = {"stair": "Stair s", "factorflow": "FactorFlow s", "zigzag": "ZigZag s", "edp": "EDP ratio"}
    print(f"{'pair':34}" + "".join(f"{title:>14}" for title in columns.values()))
    rows = []
    for row in measure(arguments.folder, not arguments.no_zigzag):
        cells = (f"{row[key]:14.3f}" if row[key] else f"{'-':>14}" for key in columns)
        print(f"{row['name']:34}{''.join(cells)}", flush=True)
        rows.append(row)
    print_summary(rows)


if __name__ == "__main__":
    main()
