"""The code generator: one `kernel.fused` op and a schedule become OpenCL C or CUDA."""
