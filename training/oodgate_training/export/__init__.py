"""From PyTorch modules to checked, calibrated ONNX graphs."""
