"""The TensorRT backend: a strongly typed FP16 engine, for TensorRT 10, 11 and RTX."""
