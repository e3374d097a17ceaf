"""Why a file gave no dump, and for a model that graphdb does not read, how to get a dump that it does."""

from graphdb.ingest.files.find import InputFile, without_compression
from graphdb.schema.formats import format_entry_points

_PYTORCH = (
    "a PyTorch checkpoint is a pickle, which graphdb never opens. "
    'Save the graph with torch.export.save(torch.export.export(model, (x,)), "model.pt2")'
)
_TENSORFLOW = (
    "graphdb does not read TensorFlow or Keras models. Convert it with tf.lite.TFLiteConverter or tf2onnx"
)
_ENGINE = (
    "graphdb does not read TensorRT's binary engines. Write its layers with: "
    "trtexec --loadEngine=FILE --profilingVerbosity=detailed --exportLayerInfo=model.graph.json"
)
_CORE_ML = (
    "graphdb does not read Core ML models. Give it the torch.export program that was converted, as a .pt2"
)
_WEIGHTS = "this holds weights and no graph. Export the model to ONNX, or with torch.export"
_BUFFER_TABLE = "this is one of XLA's buffer tables. Give the module beside it, or their folder"

# By the end of the file's name.
_ADVICE = {
    **dict.fromkeys((".pt", ".pth", ".ckpt", ".ptl", ".torchscript"), _PYTORCH),
    **dict.fromkeys((".pb", ".h5", ".keras"), _TENSORFLOW),
    **dict.fromkeys((".engine", ".plan", ".trt"), _ENGINE),
    **dict.fromkeys((".mlmodel", ".mlpackage"), _CORE_ML),
    **dict.fromkeys((".gguf", ".safetensors"), _WEIGHTS),
    ".pte": "graphdb does not read ExecuTorch's binaries. Save print(edge.exported_program()) to a file",
    ".ort": "graphdb does not read ONNX Runtime's own format. Give it the .onnx file that was converted",
    ".mlirbc": "graphdb reads MLIR as text, not as bytecode. Print it with mlir-opt or stablehlo-opt",
    **dict.fromkeys(("-buffer-assignment.txt", "-buffer-assignment-values.txt"), _BUFFER_TABLE),
    **dict.fromkeys(("-live-range.txt", "-memory-usage-report.txt"), _BUFFER_TABLE),
    ".bin": "if these are the weights of an OpenVINO model, give the .xml file beside them",
}


def why_no_dump(file: InputFile, wanted_format: str | None) -> str:
    if file.size == 0:
        return "no dump found: it is empty"
    name = without_compression(file.path.name).lower()
    advice = next((advice for end, advice in _ADVICE.items() if name.endswith(end)), None)
    if advice and wanted_format is None:
        return f"no dump found: {advice}"
    return f"no dump found (looked for {wanted_format or ', '.join(format_entry_points())})"
