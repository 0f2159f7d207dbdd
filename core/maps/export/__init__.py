"""A map as an ONNX file. Only an export imports this package, as `onnx` loads slowly."""
