"""List the ops of ONNX and of the installed ONNX Runtime that have no shapes or no kind in graphdb.

Run it after upgrading either, in an environment that also has `onnxruntime`.
"""

import sys

import onnx
from onnxruntime.capi import _pybind_state as runtime  # type: ignore[import-not-found, unused-ignore]

from graphdb.analysis.vocabulary import Vocabulary, built_in
from graphdb.ingest.sizes.bodies import CONTROL_FLOW
from graphdb.ingest.sizes.rules import RULES


def main() -> None:
    standard = onnx.defs.get_all_schemas_with_history()
    inferred = {(s.domain, s.name) for s in standard if s.has_type_and_shape_inference_function}
    inferred |= {*RULES, *(("", op) for op in CONTROL_FLOW)}
    ops = sorted({(s.domain, s.name) for s in (*standard, *runtime.get_all_operator_schema())})
    find = Vocabulary(built_in("onnx")).finder("onnx")
    lacking = {
        "shapes": [op for op in ops if op not in inferred],
        "kind": [(domain, op) for domain, op in ops if find(op, domain or None).kind == "Other"],
    }
    for what, listed in lacking.items():
        names = (f"{domain}.{op}".lstrip(".") for domain, op in listed)
        sys.stdout.write(f"{len(listed)} of {len(ops)} ops have no {what}: {' '.join(names)}\n")


if __name__ == "__main__":
    main()
