"""Lines and columns as PyTorch's benchmarks write them on torch 2.13."""

from pathlib import Path

ACCURACY_COLUMNS = "accuracy,calls_captured,unique_graphs,fallbacks_to_eager,graph_breaks,unique_graph_breaks"
SPEED_COLUMNS = "speedup,abs_latency,compilation_latency,compression_ratio,eager_peak_mem,dynamo_peak_mem"
WARNING = "WARNING:common:Trying to call the empty_gpu_cache for device: cpu, which is not in list [cuda, xpu]"
MISMATCH = """\
E0602 10:21:16.217000 10958 torch/_dynamo/utils.py:3706] RMSE (res-fp64): 76.66168, (ref-fp64): 0.00001 and \
shape=torch.Size([64]). res.dtype: torch.float32, multiplier: 3.000000, tol: 0.010000, \
use_larger_multiplier_for_smaller_tensor: 0
E0602 10:21:16.223000 10958 torch/_dynamo/utils.py:3538] Accuracy failed for key name bn1.bias.grad"""
OUT_OF_MEMORY = """\
ERROR:common:
Traceback (most recent call last):
  File "benchmarks/dynamo/common.py", line 2426, in check_accuracy
    new_result = self.run_n_iterations(
torch.OutOfMemoryError: XPU out of memory. Tried to allocate 2.00 GiB.
TorchDynamo optimized model failed to run because of following error"""


def write_row(output, device, model, columns, *values):
    with Path(output).open("a") as results:
        if not results.tell():
            print(f"dev,name,batch_size,{columns}", file=results)
        print(device, model, 8, *values, sep=",", file=results)
